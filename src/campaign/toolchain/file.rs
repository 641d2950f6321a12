//! Target files, and the presets, which are such files. `docs/targets.md` has the format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;

use super::command::{FLAGS, OUTPUT, PassSyntax};
use super::presets::{LANGUAGES, PRESETS};
use super::{Command, Driver, Programs, Route, Stage};
use crate::GenerateOptions;
use crate::semantics::features;
use crate::semantics::named_features::BY_CONSENT;
use crate::system::files;

/// The whole file, or one of its routes. A route adds to what the file says.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    name: Option<String>,
    version: Option<Versions>,
    env: BTreeMap<String, String>,
    unsupported: BTreeSet<String>,
    accepts: BTreeSet<String>,
    share: Option<u32>,
    slow: Option<bool>,
    generate: Programs,
    language: Option<String>,
    limits: Vec<String>,
    legalizing: Vec<String>,
    not_legalizing: Vec<String>,
    passes: Option<PassSyntax>,
    fuzzing_target: Option<FuzzingTarget>,
    flags: Vec<Words>,
    random_flags: Vec<Words>,
    stage: Vec<StageTable>,
    route: Vec<Table>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum FuzzingTarget {
    SpirV,
    Wgsl,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command line, or a list of commands")]
enum Versions {
    One(String),
    Many(Vec<Words>),
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected a line of words, or a list of strings")]
enum Words {
    Line(String),
    List(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct StageTable {
    name: Option<String>,
    command: Option<Words>,
    output: Option<String>,
    validate: Option<bool>,
    interpret: Option<bool>,
    #[serde(default)]
    helper: bool,
    #[serde(default)]
    reference: bool,
    second_opinion: Option<Words>,
    driver: Option<DriverTable>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct DriverTable {
    device: Option<String>,
    icd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    compile_only: bool,
}

pub(crate) fn is_preset(name: &str) -> bool {
    PRESETS.iter().any(|&(preset, _)| preset == name)
}

/// The routes of these presets and files.
pub(crate) fn read_targets(names: &[PathBuf]) -> Result<Vec<Route>> {
    let mut all: Vec<Route> = Vec::new();
    for name in names {
        let routes = read_one(name).with_context(|| format!("the target '{}'", name.display()))?;
        let target = routes[0].target();
        ensure!(all.iter().all(|old| old.target() != target), "two targets are named '{target}'");
        all.extend(routes);
    }
    for stage in all.iter_mut().flat_map(|route| &mut route.stages) {
        if let Stage::Command(command) = stage {
            *command = with_preset_knowledge(command.clone());
            command.second_opinion =
                command.second_opinion.take().map(|it| with_preset_knowledge(*it).into());
        }
    }
    // The order on the command line must not make it another campaign.
    all.sort_by(|a, b| a.target().cmp(b.target()));
    Ok(all)
}

/// A program that is named as a preset's is, such as `spirv-opt-next`, and reads the same language, gets
/// that one's passes and limits.
pub(crate) fn with_preset_knowledge(mut command: Command) -> Command {
    static OF_PRESETS: LazyLock<Vec<Command>> = LazyLock::new(|| {
        let read = |(name, _): &(&str, _)| read_one(Path::new(name)).expect("a preset is good");
        let routes = Vec::from_iter(PRESETS.iter().flat_map(read));
        routes.iter().flat_map(Route::commands).cloned().collect()
    });
    let name = Path::new(&command.program).file_name().unwrap_or_default().display().to_string();
    let reads = command.reads.clone();
    for preset in OF_PRESETS.iter().filter(|it| name.starts_with(&it.program) && it.reads == reads)
    {
        command.passes = command.passes.or_else(|| preset.passes.clone());
        command.legalizing.extend(preset.legalizing.iter().cloned());
        command.not_legalizing.extend(preset.not_legalizing.iter().cloned());
        command.limits.extend(preset.limits.iter().cloned());
    }
    for list in [&mut command.limits, &mut command.legalizing, &mut command.not_legalizing] {
        list.sort();
        list.dedup();
    }
    command
}

fn read_one(path: &Path) -> Result<Vec<Route>> {
    let text = match PRESETS.iter().find(|(name, _)| path.as_os_str() == *name) {
        Some((_, text)) => (*text).to_owned(),
        None if !path.exists() => {
            bail!("it is no file, and the presets are {}", PRESETS.map(|(name, _)| name).join(", "))
        }
        None => files::with_plain_spacing(&files::text(&files::read(path)?)),
    };
    ensure!(!text.contains('\0'), "it is no text, or UTF-16 without a byte-order mark");
    let file: Table = toml::from_str(&text).map_err(|error| {
        let has_curly_quotes = text.contains(['“', '”', '‘', '’']);
        let hint = if has_curly_quotes { "TOML needs straight quotes, not curly ones" } else { "" };
        anyhow::anyhow!("{}", format!("{error}{hint}").trim_end())
    })?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = match &file.name {
        Some(name) => checked_name(name)?.to_owned(),
        None => stem.replace(|c| !is_name_character(c), "-"),
    };
    let reader = Reader { file: &file, folder: path.parent().unwrap_or(path) };
    let has_own_route = file.route.is_empty() || !file.stage.is_empty();
    let own = has_own_route.then(|| reader.route(name.clone(), &file));
    let mut labels = BTreeSet::new();
    let route = |table: &Table| {
        let own = checked_name(table.name.as_deref().context("a route needs a `name`")?)?;
        ensure!(labels.insert(own.to_owned()), "two routes are named '{own}'");
        ensure!(table.route.is_empty(), "the route '{own}' cannot have routes");
        reader.route(format!("{name}/{own}"), table).with_context(|| format!("the route '{own}'"))
    };
    own.into_iter().chain(file.route.iter().map(route)).collect()
}

/// A route that only writes the text of this language. With none, it does nothing.
fn translation_to(language: Option<&String>) -> Result<Route> {
    let Some(language) = language else { return Ok(Route::default()) };
    let Some((_, text)) = LANGUAGES.iter().find(|(name, _)| name == language) else {
        bail!("`language`: {language:?} is none of {}", LANGUAGES.map(|(name, _)| name).join(", "))
    };
    let file = &toml::from_str(text)?;
    Reader { file, folder: Path::new("") }.route(language.clone(), file)
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || "._+-".contains(c)
}

fn checked_name(name: &str) -> Result<&str> {
    ensure!(
        !name.is_empty() && name.chars().all(is_name_character),
        "{name:?} must be of letters, digits and ._+-"
    );
    Ok(name)
}

struct Reader<'a> {
    file: &'a Table,
    folder: &'a Path,
}

impl Reader<'_> {
    fn route(&self, label: String, table: &Table) -> Result<Route> {
        let file = self.file;
        let lists = |own: &[Words], shared: &[Words]| -> Result<Vec<_>> {
            let given = if own.is_empty() { shared } else { own };
            given.iter().map(|words| self.words(words)).collect()
        };
        // Beside a route of its own, the file's flags are for that one alone.
        let none = &Table::default();
        let shared = if file.stage.is_empty() { file } else { none };
        let versions = match table.version.as_ref().or(file.version.as_ref()) {
            None => Vec::new(),
            Some(Versions::One(line)) => vec![self.words(&Words::Line(line.clone()))?],
            Some(Versions::Many(commands)) => lists(commands, &[])?,
        };
        ensure!(versions.iter().all(|words| !words.is_empty()), "a `version` command is empty");
        let unsupported = &file.unsupported | &table.unsupported;
        if let Some(name) = unsupported.iter().find(|name| !features::is_known(name)) {
            bail!(
                "`unsupported`: {name:?} is no feature, such as storage-image, Int8, OpDot or SMin:vector"
            );
        }
        let accepts = &file.accepts | &table.accepts;
        if let Some(name) = accepts.iter().find(|name| !BY_CONSENT.contains(&name.as_str())) {
            bail!("`accepts`: {name:?} is none of {}", BY_CONSENT.join(", "));
        }
        let share = table.share.unwrap_or(100);
        ensure!(share <= 100, "`share` is a percentage");
        let env = BTreeMap::from_iter(file.env.clone().into_iter().chain(table.env.clone()));
        let translation = translation_to(table.language.as_ref().or(file.language.as_ref()))?;
        let programs = table.generate.clone().or(&file.generate).or(&translation.programs);
        let most = GenerateOptions::MAX_SIZE;
        ensure!(
            programs.size.is_none_or(|it| (1..=most).contains(&it)),
            "`generate`: the size must be from 1 to {most}"
        );
        let route = Route {
            label,
            stages: self.stages(table, &env, translation.stages)?,
            is_slow: table.slow.or(file.slow).unwrap_or_default(),
            programs,
            flag_sets: lists(&table.flags, &shared.flags)?,
            random_flags: lists(&table.random_flags, &shared.random_flags)?,
            versions,
            env,
            unsupported: &unsupported | &translation.unsupported,
            accepts,
            sits_out: 100 - share,
            is_for_wgsl: table.fuzzing_target.or(file.fuzzing_target) == Some(FuzzingTarget::Wgsl)
                || translation.is_for_wgsl,
        };
        let has_flags = !route.flag_sets.is_empty() || !route.random_flags.is_empty();
        let has_passes = table.passes.is_some() || file.passes.is_some();
        ensure!(!has_passes || route.commands().count() == 1, "`passes` needs a single command");
        let takes_flags = route.commands().flat_map(|it| &it.args).any(|word| word == FLAGS);
        ensure!(!has_flags || takes_flags, "there are flags, but no command has the word {FLAGS}");
        Ok(route)
    }

    /// Adds the route's own stages to the earlier ones.
    fn stages(
        &self,
        route: &Table,
        env: &BTreeMap<String, String>,
        mut stages: Vec<Stage>,
    ) -> Result<Vec<Stage>> {
        let (tables, limits) = (&route.stage, [&self.file.limits[..], &route.limits].concat());
        let has_words = |limit: &String| limit.contains(char::is_alphabetic);
        ensure!(limits.iter().all(has_words), "each of the `limits` needs a word");
        ensure!(!tables.is_empty(), "it has no stage");
        let has_many_commands =
            tables.iter().filter(|table| table.command.is_some()).count() + stages.len() > 1;
        // The extension of the text that is handed on, if it is no module.
        let mut language = stages.last().and_then(|stage| stage.command()?.writes.clone());
        for (number, table) in (1..).zip(tables) {
            let mut add = || {
                ensure!(!matches!(stages.last(), Some(Stage::Driver(_))), "it follows a driver");
                let mut env = BTreeMap::from_iter(env.clone().into_iter().chain(table.env.clone()));
                let is_fit = |(name, value): (&String, &String)| {
                    !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
                };
                ensure!(env.iter().all(is_fit), "`env` has a name or value that cannot be set");
                let words = match (&table.command, &table.driver) {
                    (Some(words), None) => self.words(words)?,
                    (None, Some(driver)) => {
                        ensure!(language.is_none(), "a driver takes only SPIR-V");
                        env.extend(driver.env.clone());
                        stages.push(Stage::Driver(self.driver(driver, env)?));
                        return Ok(());
                    }
                    _ => bail!("it needs either a `command` or a `driver`"),
                };
                let command = Command::new(&words)?;
                ensure!(command.has_output() || table.output.is_none(), "`output` needs {OUTPUT}");
                let output = table.output.as_deref().map(|it| it.trim_start_matches('.'));
                let writes = output.map(checked_name).transpose()?.filter(|it| *it != "spv");
                let program = if has_many_commands {
                    words[0].rsplit(std::path::is_separator).next()
                } else {
                    None
                };
                let name = table.name.as_deref().map(checked_name).transpose()?.or(program);
                let mut command = Command {
                    name: name.map(str::to_owned),
                    env,
                    reads: language.clone(),
                    writes: writes.map(str::to_owned),
                    is_unchecked: table.validate == Some(false),
                    changes_results: table.interpret == Some(false),
                    is_helper: table.helper,
                    is_reference: table.reference,
                    legalizing: [&self.file.legalizing[..], &route.legalizing].concat(),
                    not_legalizing: [&self.file.not_legalizing[..], &route.not_legalizing].concat(),
                    passes: route.passes.clone().or_else(|| self.file.passes.clone()),
                    limits: limits.clone(),
                    ..command
                };
                if let Some(words) = &table.second_opinion {
                    let second = Command::new(&self.words(words)?).context("`second-opinion`")?;
                    ensure!(
                        command.reads.is_some() && command.is_judged() && second.has_output(),
                        "with a `second-opinion`, both commands must read text and write SPIR-V to {OUTPUT}"
                    );
                    let (reads, env) = (command.reads.clone(), command.env.clone());
                    command.second_opinion = Some(Box::new(Command { reads, env, ..second }));
                }
                if command.has_output() {
                    language.clone_from(&command.writes);
                }
                stages.push(Stage::Command(command));
                Ok(())
            };
            add().with_context(|| format!("stage {number}"))?;
        }
        Ok(stages)
    }

    fn driver(&self, table: &DriverTable, env: BTreeMap<String, String>) -> Result<Driver> {
        let icd = table.icd.as_ref().map(|icd| std::path::absolute(self.folder.join(icd)));
        let (device, compile_only) = (table.device.clone(), table.compile_only);
        Ok(Driver { device, icd: icd.transpose()?, env, compile_only, tolerance: None })
    }

    /// A word that starts with `./` or `../` is a path from the file's folder.
    fn words(&self, words: &Words) -> Result<Vec<String>> {
        let words = match words {
            Words::List(words) => words.clone(),
            Words::Line(line) => {
                shlex::split(line).with_context(|| format!("a quote is not closed in {line:?}"))?
            }
        };
        let anchored = |word: String| match word.starts_with("./") || word.starts_with("../") {
            true => Ok(std::path::absolute(self.folder.join(word))?.display().to_string()),
            false => Ok(word),
        };
        words.into_iter().map(anchored).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_presets_are_good_files() {
        let routes = super::read_targets(&super::PRESETS.map(|(name, _)| name.into())).unwrap();
        let labels = Vec::from_iter(routes.iter().map(|route| route.label.as_str()));
        let text = "dxc glslang glslang-hlsl naga/spirv naga/wgsl naga-wgsl slang";
        let cross = "spirv-cross/glsl spirv-cross/hlsl spirv-cross/hlsl-back spirv-cross/msl";
        let opt = "spirv-opt spirv-opt/changing spirv-opt/legalize";
        assert_eq!(labels.join(" "), format!("{text} {cross} {opt} tint"));
    }
}
