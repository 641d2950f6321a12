//! The toolchain of a run of format 1 or 2.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use serde_json::{Value, from_value, json};

use crate::campaign::toolchain::{
    Checks, Command, Driver, Route, Stage, Toolchain, with_preset_knowledge,
};
use crate::scene::Settings;
use crate::system::validator::Validator;

/// Format 1 did not store its time limit, and this was the default.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Format 2 had a list of stages or else routes, and the validator was a stage.
pub(super) fn of_format_2(mut old: Value) -> Result<Toolchain> {
    let mut routes = Vec::new();
    for route in from_value::<Vec<Value>>(old["routes"].clone())? {
        let stages = stages(&route["stages"])?;
        let old_fields = route.as_object().context("a route is no table")?;
        // Whatever a route has gained since then has its default.
        let mut whole = serde_json::to_value(Route::default())?;
        for (key, value) in old_fields.iter().filter(|(key, _)| *key != "stages") {
            whole[key] = value.clone();
        }
        routes.push(Route { stages, ..from_value(whole)? });
    }
    if routes.is_empty() {
        routes.push(Route { stages: stages(&old["stages"])?, ..Route::default() });
    }
    let checks = old.as_object_mut().context("the target is no table")?;
    checks.insert("memory_limit_mib".into(), Checks::DEFAULT_MEMORY_LIMIT_MIB.into());
    checks.insert("is_always_robust".into(), true.into());
    Ok(Toolchain { routes, checks: from_value(old)?, base: None })
}

fn stages(old: &Value) -> Result<Vec<Stage>> {
    let old = old.as_array().context("the stages are no list")?;
    let mut stages = Vec::new();
    for (index, stage) in old.iter().enumerate() {
        if let Some(driver) = stage.get("driver") {
            stages.push(Stage::Driver(from_value(driver.clone())?));
        }
        let Some(command) = stage.get("command") else { continue };
        let wiring = |key: &str| command["wiring"][key].clone();
        let mut command = Command {
            program: from_value(command["program"].clone())?,
            args: from_value(command["args"].clone())?,
            name: from_value(wiring("name"))?,
            env: from_value(wiring("env"))?,
            reads: from_value(wiring("reads"))?,
            writes: from_value(wiring("writes"))?,
            ..Command::default()
        };
        command.is_unchecked =
            command.writes_module() && old.get(index + 1) != Some(&json!("validator"));
        stages.push(Stage::Command(with_preset_knowledge(command)));
    }
    Ok(stages)
}

/// Format 1 kept a target only as the end of its command line.
pub(super) fn of_format_1(description: &str, versions: &[String]) -> Result<Toolchain> {
    let words = shlex::split(description).context("a quote is not closed")?;
    let (mut rest, mut driver, mut settings) = (&words[..], None, Settings::default());
    if let [first, flags @ ..] = rest
        && first == "--vulkan"
    {
        let (flags, command) =
            flags.split_at(flags.iter().position(|it| it == "--").unwrap_or(flags.len()));
        let driver = driver.insert(Driver::default());
        for pair in flags.chunks(2) {
            let value = pair.get(1).context("a flag has no value")?;
            let sizes = || value.split('x').map(str::parse).collect::<Result<Vec<u32>, _>>();
            match pair[0].as_str() {
                "--device" => driver.device = Some(value.clone()),
                "--tolerance" => {
                    driver.tolerance = Some(value.parse().map_err(|e| anyhow!("{e}"))?)
                }
                "--entry-point" => settings.entry_point = Some(value.clone()),
                "--workgroups" => settings.workgroups = sizes()?[..].try_into()?,
                "--size" => settings.size = sizes()?[..].try_into()?,
                "--spec-constant" => {
                    let (id, value) = value.split_once('=').context("a constant has no value")?;
                    settings.specialization.push((id.parse()?, value.to_owned()));
                }
                other => bail!("it has the flag {other:?}"),
            }
        }
        rest = command.get(1..).unwrap_or_default();
    }
    let command =
        if rest.is_empty() && driver.is_some() { None } else { Some(Command::new(rest)?) };
    let has_validator = !versions.iter().any(|line| line == "spirv-val: not run");
    let checks = Checks {
        validator: has_validator.then(|| Validator::new("spirv-val".into())),
        interprets: false,
        settings,
        time_limit: TIME_LIMIT,
        is_always_robust: true,
        memory_limit_mib: Checks::DEFAULT_MEMORY_LIMIT_MIB,
    };
    Ok(Toolchain {
        routes: vec![Route::bare(command.map(with_preset_knowledge), driver)],
        checks,
        base: None,
    })
}
