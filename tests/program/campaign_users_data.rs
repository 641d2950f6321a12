//! A user's files, paths and secrets are safe from a campaign, and so is their machine from a folder.

use std::process::Command;

use crate::fakes::{Campaigns as _, HAS_HINT, hinting, with_compiler};
use crate::sandbox::{Run, STATE_HOME, Sandbox};

fn with_finding(file: &str, message: &str) -> (Sandbox, String) {
    let sandbox = with_compiler(&format!(r#"{HAS_HINT} && echo "{message}" >&2 && kill -ABRT $$"#));
    sandbox.write("ours.toml", file);
    sandbox.run(&format!("{} -o bugs --count 20 --target ours.toml", hinting())).status(2);
    let folder = sandbox.only_finding().1;
    (sandbox, folder)
}

#[test]
fn nothing_for_a_tracker_holds_a_local_path_or_a_secret() {
    let file =
        "env = { LIBRARIES = '/srv/unannounced/lib', TOKEN = 'swordfish', RADV_DEBUG = 'nocache' }
        [[stage]]\ncommand = './cc {} @/srv/unannounced/flags.rsp'";
    let message =
        "error: $TOKEN at /srv/My Work/unannounced/x.cpp and file:///srv/unannounced/y.cpp";
    let (sandbox, folder) = with_finding(file, message);
    let local = sandbox.path("").display().to_string();
    let names = sandbox.list(&folder).into_iter().map(|name| format!("{folder}/{name}"));
    for name in names.chain(["bugs/index.html".to_owned()]) {
        let text = String::from_utf8_lossy(&sandbox.read(&name)).into_owned();
        assert!(
            ["unannounced", "swordfish", &local].iter().all(|it| !text.contains(it)),
            "{name}: {text}"
        );
    }
    assert!(!sandbox.text("bugs/report.json").contains("swordfish"));
    let readme = sandbox.text(&format!("{folder}/README.md"));
    assert!(readme.contains("'RADV_DEBUG=nocache'") && readme.contains("\"$TOKEN\""), "{readme}");

    // Away from the campaign, the script takes the compiler from PATH, and the values from its environment.
    sandbox.tool("cp", ["-R", &folder, "filed"]).success();
    let script = |token: Option<&str>, path: &str| {
        let mut command = Command::new(sandbox.path("filed/test.sh"));
        command
            .env("PATH", format!("{path}:{}", std::env::var("PATH").unwrap()))
            .env("LIBRARIES", "");
        Run::of(command.envs(token.map(|token| ("TOKEN", token))))
    };
    script(None, &local).status(125).says("set TOKEN");
    script(Some("other"), &local).success();
}

#[test]
fn only_files_that_we_wrote_are_deleted_or_overwritten() {
    let (sandbox, folder) = with_finding("[[stage]]\ncommand = './cc {}'", "error: hint");
    let name = folder.rsplit('/').next().unwrap();
    let theirs = [
        format!("{folder}/pass.spv"),
        format!("{folder}/log.txt"),
        "bugs/findings/mine/README.md".to_owned(),
        "bugs/state/samples/mine/log.txt".to_owned(),
    ];
    let text = format!("mine, about `mine` and `{name}`");
    theirs.iter().for_each(|file| sandbox.write(file, &text));
    sandbox.write("known", "hint");
    sandbox.run("report bugs -o bugs --known known").success();
    assert_eq!(sandbox.list(&folder), ["log.txt", "pass.spv"]);
    assert!(theirs.iter().all(|file| sandbox.text(file) == text));

    sandbox.run("report bugs -o bugs").status(2);
    assert_eq!(sandbox.text(&format!("{folder}/log.txt.yours")), text);
    assert!(sandbox.text(&theirs[1]).contains("error: hint") && sandbox.text(&theirs[0]) == text);

    for taken in ["state", "faults"] {
        sandbox.write(&format!("{taken}-too/{taken}/originals.json"), "mine");
        sandbox.run(&format!("report bugs -o {taken}-too")).fails_with("would be replaced");
    }
}

#[test]
fn the_commands_in_someone_elses_folder_run_only_when_asked_for() {
    let (sandbox, _) =
        with_finding("version = 'touch ran'\n[[stage]]\ncommand = './cc {}'", "error: hint");
    std::fs::remove_file(sandbox.path("ran")).unwrap();
    let as_another_user = |args: &str| {
        Run::of(sandbox.command().env(STATE_HOME, sandbox.path("other")).args(args.split(' ')))
    };
    as_another_user("retest bugs").fails_with("give --trust").says("touch ran");
    as_another_user("report bugs -o copy").status(2);
    assert!(!sandbox.exists("ran"));
    as_another_user("retest bugs --trust").status(2);
    as_another_user("retest bugs --target ours.toml").status(2);

    // Our own folder is no longer ours once its commands or flags have been changed.
    let state = sandbox.text("bugs/state/campaign.json");
    sandbox.write("bugs/state/campaign.json", state.replace(r#""ran""#, r#""harm""#));
    sandbox.run("retest bugs").fails_with("give --trust");
    sandbox.write(
        "bugs/state/campaign.json",
        state.replace(r#""flags":[],"is"#, r#""flags":[["--plugin"]],"is"#),
    );
    sandbox.run("retest bugs").fails_with("lacks the flags `--plugin`");
    assert!(!sandbox.exists("harm"));
}
