//! What a campaign finds in fake compilers, and what it does not take for a finding.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::common::seed;
use crate::fakes::{Campaigns as _, HAS_HINT, IS_ORIGINAL, hinting, with_compiler};
use crate::sandbox::{PROGRAM, Run, Sandbox};

fn campaign(sandbox: &Sandbox, rest: &str) -> Run {
    sandbox.run(&format!("{} -o bugs --count 40 {rest}", hinting()))
}

/// Runs the finding's own command in its folder.
fn reproduce(sandbox: &Sandbox, (finding, folder): &(Value, String)) -> Run {
    let own = Path::new(PROGRAM).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.args(["-c", finding["reproduction"].as_str().unwrap()]).current_dir(sandbox.path(folder));
    shell.env("PATH", format!("{own}:{}", std::env::var("PATH").unwrap()));
    Run::of(shell.env("VK_ICD_FILENAMES", crate::sandbox::lavapipe()))
}

#[test]
fn a_rejection_becomes_one_minimal_finding_with_all_its_files() {
    let sandbox =
        with_compiler(&format!(r#"{HAS_HINT} && echo "error: $1: bad block %$$" >&2 && exit 1"#));
    campaign(&sandbox, "-- ./cc {}").status(2).says("found rejection: bad block ID");
    let found = sandbox.only_finding();
    let (finding, folder) = &found;
    assert_eq!(finding["title"], "rejection: bad block ID");
    assert_eq!((&finding["steps"], &finding["shrinking"]), (&1.into(), &"minimal".into()));
    assert!(finding["hits"].as_u64().unwrap() > 1);
    let files = "README.md log.txt original.facts original.spv reduced.log reduced.spv \
        reduced.spvasm steps.txt test.sh twin.spv variant.diff variant.spv variant.transformations";
    assert_eq!(sandbox.list(folder).join(" "), files);

    let file = |name: &str| format!("{folder}/{name}");
    sandbox.assert_valid(&file("variant.spv"), "vulkan1.0");
    let (original, sequence) = (file("original.spv"), file("variant.transformations"));
    sandbox.run(&format!("{original} --replay {sequence} -o again.spv")).success();
    sandbox.assert_same("again.spv", &file("variant.spv"));
    sandbox.tool("./cc", [file("twin.spv")]).success();
    assert!(sandbox.text(&file("variant.diff")).contains("Flatten"));
    let readme = sandbox.text(&file("README.md"));
    assert!(readme.contains("fake 1.2") && readme.contains("\ncc reduced.spv\n"), "{readme}");
    reproduce(&sandbox, &found).fails_with("variant.spv: bad block");
}

#[test]
fn an_invalid_output_is_grouped_by_the_validators_message() {
    let sandbox = with_compiler(&format!(
        r#"cp "$1" "$2"
        {HAS_HINT} && echo "$text" | grep -v OpMemoryModel | spirv-as --target-env spv1.0 -o "$2" -"#
    ));
    campaign(&sandbox, "-- ./cc {} {out}").status(2);
    let found = sandbox.only_finding();
    assert_eq!(found.0["kind"], "invalid-output");
    assert!(found.0["title"].as_str().unwrap().contains("emory"), "{}", found.0);
    reproduce(&sandbox, &found).fails_with("emory");
    assert!(!sandbox.text(&format!("{}/reduced.out.spvasm", found.1)).contains("OpMemoryModel"));
    sandbox.test_script(&found.1).success();
}

#[test]
fn a_hang_is_a_finding() {
    let sandbox = with_compiler(&format!("{IS_ORIGINAL} || sleep 1000"));
    // A healthy run must fit in the time limit, which a loaded machine may need longer for.
    let is_found = |seconds: &u32| {
        let flags =
            format!("-o bugs --count 2 --passes split-blocks --timeout {seconds}s -- ./cc {{}}");
        sandbox.run(&format!("{} {flags}", hinting())).output.status.code() == Some(2)
    };
    assert!([1, 4, 16, 64].iter().any(is_found));
    let (finding, folder) = sandbox.only_finding();
    assert_eq!(finding["kind"], "hang");
    sandbox.test_script(&folder).success();
}

#[test]
fn a_wrong_result_by_a_tolerance_comes_with_pictures() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "shaders/a.frag",
        "#version 450\nlayout(location = 0) out vec4 colour;
        void main() {
            colour = vec4(0, 0, 1, 1);
            if (gl_FragCoord.x > 8) colour.g = gl_FragCoord.y / 32 + 0.4;
        }",
    );
    sandbox.tool("glslangValidator", ["-V", "shaders/a.frag", "-o", "shaders/a.spv"]).success();
    sandbox.compiler(&format!(
        r#"cp "$1" "$2"
        {HAS_HINT} && echo "$text" | sed s/OpFAdd/OpFSub/ | spirv-as --target-env spv1.0 -o "$2" -"#
    ));
    let args = format!(
        "{} -o bugs --count 30 -j 1 --vulkan --tolerance 0.005 --size 12 -- ./cc {{}} {{out}}",
        hinting()
    );
    let mut command = sandbox.command();
    Run::of(command.env("VK_ICD_FILENAMES", crate::sandbox::lavapipe()).args(args.split(' ')))
        .status(2);
    let found = sandbox.only_finding();
    assert_eq!(found.0["signature"], "wrong result: differs from the original");
    // Other steps stay if they made the block that gets the hint.
    assert!(found.0["kinds"].as_array().unwrap().contains(&"SetSelectionControl".into()));
    for picture in ["original", "variant", "difference"] {
        assert!(sandbox.read(&format!("{}/{picture}.png", found.1)).starts_with(b"\x89PNG"));
    }
    assert_eq!(sandbox.text("bugs/index.html").matches("data:image/png").count(), 3);
    let amber = sandbox.text(&format!("{}/reduced.amber", found.1));
    assert!(amber.starts_with("#!amber\n") && amber.contains("FRAMEBUFFER_SIZE 12 12"), "{amber}");
    assert!(reproduce(&sandbox, &found).status(2).stdout().contains("of 576 values differ"));
}

#[test]
fn a_driver_is_tested_on_the_originals_that_it_supports() {
    let sandbox = with_compiler("");
    sandbox.write(
        "shaders/wide.comp",
        "#version 450\nlayout(local_size_x = 1024, local_size_y = 8) in;\nvoid main() {}",
    );
    sandbox
        .tool("glslangValidator", ["-V", "shaders/wide.comp", "-o", "shaders/wide.spv"])
        .success();
    std::fs::remove_file(sandbox.path("shaders/wide.comp")).unwrap();
    let args = format!("{} -o bugs --count 6 --vulkan", hinting());
    let mut command = sandbox.command();
    command.env("VK_ICD_FILENAMES", crate::sandbox::lavapipe()).args(args.split(' '));
    Run::of(&mut command).success().says("set aside 'wide.spv': unsupported: it needs 8192");
    let report = sandbox.report("bugs");
    assert_eq!(report["variants"], 6);
    assert!(report["runs"][0]["versions"][0].as_str().unwrap().contains("llvmpipe"));
}

#[test]
fn a_harmless_target_gives_no_finding_in_400_variants() {
    let sandbox = Sandbox::empty();
    let flags = format!("--count 400 --max-transformations 200 --timeout 5m --seed {}", seed(0));
    sandbox.run(&format!("campaign -o bugs {flags} -- cp {{}} {{out}}")).success();
    let report = sandbox.report("bugs");
    assert_eq!(report["variants"], 400);
    for list in ["findings", "own_faults", "not_reproduced", "inconclusive", "set_aside"] {
        assert_eq!(report[list], Value::Array(Vec::new()), "{list}");
    }
}

#[test]
fn unsupported_features_are_counted_apart() {
    let sandbox = with_compiler(&format!("{HAS_HINT} && echo unsupported hint $$ >&2 && exit 1"));
    campaign(&sandbox, "-- ./cc {}").success();
    assert_eq!(sandbox.column("bugs", "unsupported", "message"), ["unsupported hint N"]);
}

#[test]
fn a_failure_that_does_not_come_again_is_no_finding() {
    let sandbox = with_compiler(&format!("{HAS_HINT} && mkdir once 2>&- && exit 7"));
    campaign(&sandbox, "-- ./cc {}").success();
    assert_eq!(sandbox.column("bugs", "not_reproduced", "count"), [1]);
}

#[test]
fn a_variant_that_the_validator_refuses_is_our_own_fault() {
    let sandbox = with_compiler(&format!("{HAS_HINT} && exit 1"));
    sandbox.script("val", "! spirv-dis - | grep -q Flatten || { echo no hints >&2; exit 1; }");
    campaign(&sandbox, "--validator ./val -- ./cc {}").success().says("a bug in spirv-fuzz");
    assert_eq!(sandbox.column("bugs", "own_faults", "message"), ["no hints"]);
    let [fault] = &sandbox.list("bugs/faults")[..] else { panic!("expected one fault") };
    assert!(sandbox.exists(&format!("bugs/faults/{fault}/variant.transformations")));
}

#[test]
fn a_validator_that_never_answers_is_given_up_on() {
    let sandbox = Sandbox::with_shader("crc_bits");
    sandbox.script("val", "sleep 1000");
    let run = sandbox.run("in.spv -o out.spv --validator ./val --validator-timeout 200ms");
    run.fails_with("gave no answer in 200ms");
}

#[test]
fn an_original_is_set_aside_for_a_stated_limit_or_if_everything_is_rejected() {
    let sandbox = with_compiler("has Vertex && echo error: unsupported stage >&2 && exit 1");
    sandbox.add_shader("jointed", "shaders/c");
    sandbox.write("shaders/d.spv", "junk");
    campaign(&sandbox, "-- ./cc {}").success().says("set aside 'c.spv': unsupported: unsupported");
    assert_eq!(sandbox.column("bugs", "set_aside", "shader"), ["c.spv", "d.spv"]);
    sandbox.run("campaign shaders -o none -- false {}").fails_with("every original was set aside");
    sandbox.run("campaign -o built-in -- false {}").fails_with("every original was set aside");
}

#[test]
fn what_a_target_prints_stays_text() {
    let said = "error: </pre></title><script>alert(1)</script><img src=x onerror=y> ```` & more";
    let sandbox = with_compiler(&format!("{HAS_HINT} && cat said >&2 && exit 1"));
    sandbox.write("said", format!("{said}\n```\n# heading\n"));
    sandbox.write("shaders/<img src=z>.spv", "junk");
    sandbox.add_shader("crc_bits", "shaders/<img src=w>");
    campaign(&sandbox, "-- ./cc {} <img>").status(2);
    let page = sandbox.text("bugs/index.html");
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&lt;img src=z&gt;"));
    assert!(!page.contains("<script") && !page.contains("<img"), "{page}");
    let readme = sandbox.text(&format!("{}/README.md", sandbox.only_finding().1));
    assert!(readme.contains(&format!("`````text\nexit status 1\n{said}\n```\n# heading\n`````")));
}

#[test]
fn a_command_that_cannot_work_is_refused_before_anything_is_written() {
    let sandbox = with_compiler("");
    sandbox.write("other/a.hlsl", "");
    for (args, message) in [
        ("shaders", "required"),
        ("shaders -- ./cc", "needs an argument {}"),
        ("shaders -- ./missing {}", "cannot run './missing'"),
        ("shaders --vulkan -- ./cc {}", "needs {out}"),
        ("nowhere -- ./cc {}", "cannot list 'nowhere'"),
        ("other -- ./cc {}", "holds no .spv file, assembly or GLSL\n1 file not used (a.hlsl)"),
        ("shaders --known missing -- ./cc {}", "cannot read 'missing'"),
        ("shaders --shard 0/2 -- ./cc {}", "K from 1 to N"),
        ("shaders --passes nonsense -- ./cc {}", "nonsense"),
    ] {
        sandbox.run(&format!("campaign -o bugs --count 1 {args}")).fails_with(message);
        assert!(!sandbox.exists("bugs/report.json"), "{args}");
    }
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let sandbox = Sandbox::empty();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&format!("completions {shell}")).success().stdout().contains("shard"));
    }
    assert!(sandbox.run("man").success().stdout().contains(".TH spirv-fuzz 1"));
    sandbox.run("man -o man1").success();
    assert!(sandbox.text("man1/spirv-fuzz-campaign.1").contains("shard"));
}
