//! Finding the line of a program's log that says what went wrong.

use regex_lite::Regex;

use super::{MAX_CHARACTERS, one_line, regex, with_folders_as};

/// The normalised first line of a message.
pub(crate) fn first_line(message: &str) -> String {
    normalise(message.lines().find(|line| !is_noise(line)).unwrap_or_default())
}

pub(crate) fn is_noise(line: &str) -> bool {
    let noise = regex!(r"(?i)^\W*$|^\W*(warning|note|info)\b|\bwarn(ing)?[:\] ]|^Aborted\b");
    noise.is_match(line)
}

pub(crate) fn mesa_report(log: &str) -> Option<String> {
    nir_report(log).or_else(|| mesa_error(log))
}

/// NIR's validator names the pass that has just run. The broken rule follows in the middle of the whole
/// shader, where a long log is cut, so it cannot be a part of a signature.
fn nir_report(log: &str) -> Option<String> {
    let heading = regex!(r"(NIR validation failed.*?)(?: in \S+:\d+| with \d+ errors:)?\n");
    Some(heading.captures(log)?[1].to_owned())
}

/// Mesa's compilers print a heading, then the place in their source, and only then the cause. ACO
/// adds the instruction, of which the name is kept.
fn mesa_error(log: &str) -> Option<String> {
    let report = regex!(
        r"(ACO ERROR|SPIR-V parsing FAILED):\s+In file \S*?([\w.+-]+):\d+\s+(?:RA error found.*\n.*\n|Optimizer: )?(.*)"
    );
    let found = report.captures(log)?;
    let (cause, instruction) = found[3].split_once(": ").unwrap_or((&found[3], ""));
    let operation = instruction.split_once("= ").map_or(instruction, |(_result, rest)| rest);
    // Broken control flow shows at whichever instruction happens to use the value.
    let is_telling = !cause.contains("does not dominate");
    let name = regex!(r"^([a-z]\w+)(?: |!|$)").captures(operation).filter(|_| is_telling);
    let name = name.map(|name| format!(": {}", &name[1])).unwrap_or_default();
    Some(format!("{}: {}{name} ({})", &found[1], normalise(cause), &found[2]))
}

pub(crate) fn error_words() -> &'static Regex {
    regex!(r"(?i)\b(error|fatal|exception|failed|invalid|cannot|could not)\b")
}

/// An assertion, a Rust panic, a sanitizer's report or an uncaught exception.
pub(crate) fn crash_report(log: &str) -> Option<String> {
    let glibc = regex!(r"([\w.+-]+):\d+: (.*): Assertion [`'‘](.*)['’] failed");
    if let Some(found) = glibc.captures(log) {
        let function = regex!(r"([\w~]+)\(").captures(&found[2]);
        let function = function.as_ref().map_or(&found[2], |name| &name[1]);
        return Some(format!("assertion `{}` in {function} ({})", &found[3], &found[1]));
    }
    let apple = regex!(r"Assertion failed: \((.*)\), function (\S+), file \S*?([\w.+-]+), line");
    if let Some(found) = apple.captures(log) {
        return Some(format!("assertion `{}` in {} ({})", &found[1], &found[2], &found[3]));
    }
    let microsoft = regex!(r"Assertion failed: (.*), file .*?([\w.+-]+), line \d");
    if let Some(found) = microsoft.captures(log) {
        return Some(format!("assertion `{}` ({})", &found[1], &found[2]));
    }
    // The line number stays: nothing else tells one `unwrap` from the next.
    let panic = regex!(r"panicked at (?:'(.*)', )?\S*?((?:\w+/)?[\w-]+\.rs:\d+):\d+(?::\n(.*))?");
    if let Some(found) = panic.captures(log) {
        let message = found.get(1).or(found.get(3)).map_or("", |message| message.as_str());
        return Some(format!("panic at {}: {}", &found[2], normalise(message)));
    }
    if let Some(found) = regex!(r"(?:ERROR|WARNING): (\w+Sanitizer): ([\w-]+)").captures(log) {
        let frames = regex!(r"#\d+ (?:0x\w+ in )?([\w:~]+)").captures_iter(log);
        let is_runtime = regex!(r"^(_|0x|std::|operator$|mem(cpy|move|set)$|malloc$|free$)");
        let own = frames.map(|frame| frame[1].to_owned()).find(|name| !is_runtime.is_match(name));
        let place = own.map(|function| format!(" in {function}")).unwrap_or_default();
        return Some(format!("{}: {}{place}", &found[1], &found[2]));
    }
    if let Some(found) = regex!(r"([\w.+-]+:\d+):\d+: runtime error: (.*)").captures(log) {
        return Some(format!("undefined behaviour at {}: {}", &found[1], normalise(&found[2])));
    }
    let thrown = regex!(r"after throwing an instance of '(.*)'(?:\s+what\(\): +(.*))?");
    let found = thrown.captures(log)?;
    let what = found.get(2).map(|what| format!(": {}", normalise(what.as_str())));
    Some(format!("uncaught {}{}", &found[1], what.unwrap_or_default()))
}

/// The first error, or the last link if a chain of causes follows it.
pub(crate) fn error_message(log: &str) -> Option<&str> {
    let is_error = error_words();
    let mut lines = log.lines().skip_while(|line| !is_error.is_match(line) || is_noise(line));
    let mut first = lines.next()?;
    // A heading such as "Could not parse:" only announces the error.
    if first.ends_with(':')
        && let Some(next) = lines.clone().next().filter(|line| line.starts_with("error"))
    {
        first = next;
        lines.next();
    }
    let own = lines.take_while(|line| !line.to_ascii_lowercase().starts_with("error"));
    let cause = regex!(r"^(?:\t| *= | {4,}\d+: )\s*([\w`].*)");
    let root = own.filter_map(|line| cause.captures(line)?.get(1)).last();
    Some(root.map_or(first, |root| root.as_str()))
}

/// Takes out whatever differs between two modules that hit the same bug.
pub(crate) fn normalise(message: &str) -> String {
    let rules = [
        // How glslang starts an error in the text that an earlier stage wrote.
        (regex!(r"^ERROR: [^:]*:\d+: '[^']*' :"), ""),
        // Instruction text.
        (regex!(r"(%\w+ = Op|\bOp\w+ %\w+ %).*"), "…"),
        // Ids, as in '12[%name]', %12 and _12.
        (regex!(r#"['"]?\d+\[%[^\]]*\]['"]?|%\w+|\b_\d\w*"#), "ID"),
        (regex!(r"<id> "), ""),
        (regex!(r#"(^|\W)('[^']*'|"[^"]*"|`[^`']*[`'])"#), "$1…"),
        (regex!(r"(^|[\s(=])\.{0,2}/[^\s:,)]+|[\w./-]+\.spv\b"), "${1}FILE"),
        // Dumps of a compiler's own data.
        (regex!(r"\{.*\}"), "{…}"),
        (regex!(r"(\w)\(.+\)"), "$1(…)"),
        (regex!(r"\b0x[0-9a-fA-F]+|(\B-)?\d+(\.\d+)?(e[+-]?\d+)?"), "N"),
        (regex!(r"\b(N|ID)(,? (N|ID)\b)+"), "$1"),
        (regex!(r"(?i)^\W*((error|fatal|line N|FILE|N): ?)+"), ""),
    ];
    let start: String = message.chars().take(10 * MAX_CHARACTERS).collect();
    // A path is cut down to one slash and its last name, by which the rule for files then knows it.
    let start = with_folders_as(&start, "/");
    let apply = |text: String, (rule, with): (&Regex, &str)| rule.replace_all(&text, with).into();
    one_line(&rules.into_iter().fold(start, apply))
}
