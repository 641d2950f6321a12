//! Fuzzing, replaying and explaining through the program.

use std::fs::{self, File};

use crate::common::{seed, seeds};
use crate::sandbox::{Run, Sandbox, corpus};

/// For `empty_main`. The second step is skipped, since its type does not exist.
const THREE_STEPS: &str = r#"{"transformation": [
  {"add_type_float": {"fresh_id": 100, "width": "32"}},
  {"addConstantScalar": {"freshId": 101, "typeId": 99, "word": [0]}},
  {"addConstantScalar": {"freshId": 102, "typeId": 100, "word": [0]}}]}"#;

fn with_three_steps() -> Sandbox {
    let sandbox = Sandbox::with_shader("empty_main");
    sandbox.write("steps.json", THREE_STEPS);
    sandbox
}

fn step_count(sandbox: &Sandbox, name: &str) -> usize {
    sandbox.sequence(name).transformation.len()
}

#[test]
fn a_variant_is_valid_and_both_forms_of_its_sequence_replay_to_it() {
    let sandbox = Sandbox::with_shader("maze_walk");
    let run = sandbox
        .run(&format!("in.spv -o out.spv --seed {} --steps=300 --validate", seed(5)))
        .success();
    assert_eq!((run.stdout(), run.stderr()), (String::new(), String::new()));
    assert_eq!(step_count(&sandbox, "out.transformations"), 300);
    sandbox.assert_valid("out.spv", "vulkan1.0");
    sandbox.assert_same("in.facts", "out.facts");
    for form in ["transformations", "transformations_json"] {
        let run =
            sandbox.run(&format!("in.spv -o again.spv --replay out.{form} --replay-validation"));
        assert_eq!(run.success().stderr(), "");
        sandbox.assert_same("out.spv", "again.spv");
        sandbox.assert_same("out.transformations", "again.transformations");
    }
}

#[test]
fn the_seed_that_was_drawn_is_printed_and_reproduces_the_run() {
    let sandbox = Sandbox::with_shader("crc_bits");
    let stderr = sandbox.run("in.spv -o a.spv").success().stderr();
    let seed = stderr.trim().strip_prefix("seed: ").unwrap();
    sandbox.run(&format!("--seed=1 --seed={seed} -o b.spv in.spv")).success();
    sandbox.assert_same("a.spv", "b.spv");
}

#[test]
fn the_calls_of_gfauto_work() {
    let sandbox = Sandbox::empty();
    sandbox.add_shader("checker_rings", "a.frag");
    sandbox.add_shader("checker_rings", "v.frag");
    sandbox.write("v.frag.spv_orig", sandbox.read("a.frag.spv"));
    sandbox.write("list.txt", format!("{}\n", corpus("maze_walk.spv").display()));
    sandbox.script("dir/test", r#"[ "$1 $2" = '--flag arg' ] && ! cmp -s "$3" v.frag.spv_orig"#);
    // Its seeds take all 32 bits.
    let seed = seed(0) | 1 << 31;
    for call in [
        &format!(
            "a.frag.spv -o v.frag.spv --donors=list.txt --fuzzer-pass-validation --seed={seed}"
        ),
        "v.frag.spv_orig -o final.spv --shrink=v.frag.transformations \
         --shrinker-temp-file-prefix=dir/temp_ -- dir/test --flag arg",
        "v.frag.spv_orig -o twin.spv --replay=v.frag.transformations --replay-range=-1",
    ] {
        assert!(!sandbox.run(call).success().stderr().contains("warning"), "{call}");
    }
    assert!(sandbox.read("final.spv") != sandbox.read("v.frag.spv_orig"));
    sandbox.assert_same("final.twin.spv", "v.frag.spv_orig");
    let all = step_count(&sandbox, "v.frag.transformations");
    assert_eq!(step_count(&sandbox, "twin.transformations"), all - 1);
}

#[test]
fn a_batch_equals_single_runs_for_any_number_of_jobs() {
    let sandbox = Sandbox::with_shader("prefix_scan");
    let (first, third) = (seed(8), seed(10));
    sandbox.run(&format!("in.spv -o one --count 4 --seed {first} --jobs 1")).success();
    sandbox.run(&format!("in.spv -o new/three --count 4 --seed {first} --jobs 3")).success();
    sandbox.run(&format!("in.spv -o single.spv --seed {third}")).success();
    assert_eq!(sandbox.list("one").len(), 4 * 4);
    for name in sandbox.list("one") {
        sandbox.assert_same(&format!("one/{name}"), &format!("new/three/{name}"));
    }
    for end in ["spv", "transformations", "transformations_json", "facts"] {
        sandbox.assert_same(&format!("one/in.{third}.{end}"), &format!("single.{end}"));
    }
    sandbox.run("in.spv -o over --count 2 --seed 4294967295").fails_with("beyond 32 bits");
}

#[test]
fn passes_can_be_listed_chosen_and_disabled() {
    let sandbox = Sandbox::with_shader("stack_machine");
    let listed = sandbox.run("--list-passes").success().stdout();
    let lines: Vec<&str> = listed.lines().collect();
    assert!(lines.contains(&"split-blocks") && lines.contains(&"swap-functions (final)"));

    let fuzz = |seed, flags: &str| {
        sandbox.run(&format!("in.spv -o out.spv --seed {seed} --steps 200 {flags}")).success();
        sandbox.text("out.transformations_json")
    };
    let names: Vec<&str> = lines.iter().map(|line| line.trim_end_matches(" (final)")).collect();
    assert_eq!(fuzz(seed(0), &format!("--disable-passes {}", names.join(","))), "{}\n");
    let two = "--passes split-blocks,permute-blocks";
    let splitting = seeds(0..50).find(|&seed| fuzz(seed, two).contains("splitBlock")).unwrap();
    assert!(
        !fuzz(splitting, &format!("{two} --disable-passes split-blocks")).contains("splitBlock")
    );
    sandbox.run("in.spv -o out.spv --passes no-such-pass").fails_with("no-such-pass");
}

#[test]
fn every_strategy_and_target_keeps_to_the_budget() {
    let sandbox = Sandbox::with_shader("particles.vk13");
    for flags in [
        "--repeated-pass-strategy=looped --fuzzing-target=spir-v",
        "--repeated-pass-strategy=random --fuzzing-target=wgsl",
        "--repeated-pass-strategy simple --relax-block-layout --scalar-block-layout",
    ] {
        let common = format!(
            "in.spv -o out.spv --seed {} --enable-all-passes --max-transformations 25",
            seed(3)
        );
        sandbox.run(&format!("{common} {flags} --target-env vulkan1.3 --validate")).success();
        assert!((1..=25).contains(&step_count(&sandbox, "out.transformations")), "{flags}");
    }
}

#[test]
fn donors_come_from_a_folder_or_from_a_list_as_people_save_it() {
    let sandbox = Sandbox::with_shader("crc_bits");
    sandbox.add_shader("stack_machine", "my donors/a");
    sandbox.add_shader("collatz_steps", "my donors/b");
    sandbox.write("list", "\u{feff}# donors\r\n\r\n  my donors/a.spv \r\nmy donors/b.spv");
    sandbox.write("empty", "");
    let fuzz = |donors, seed| {
        let flags = format!("in.spv -o out.spv --seed {seed} --steps 200 --passes donate-modules");
        sandbox.run_args(flags.split(' ').chain(["--donors", donors])).success();
        sandbox.text("out.transformations_json")
    };
    let donating = |donors| seeds(0..50).find(|&seed| fuzz(donors, seed).contains("addFunction"));
    let seed = donating("list").expect("the list gives no function");
    assert!(fuzz("list", seed) == fuzz("my donors", seed));
    assert!(donating("").is_some(), "an empty name means the built-in donors");
    assert_eq!(fuzz("empty", seed), "{}\n");
}

#[test]
fn replay_tells_of_skipped_steps_and_writes_the_reference_s_layout() {
    let sandbox = with_three_steps();
    let run = sandbox.run("in.spv -o out.spv --replay steps.json").success();
    run.says("skipped 1 of 3 steps, first step 1 (AddConstantScalar)");
    let expected = r#"{
 "transformation": [
  {
   "addTypeFloat": {
    "freshId": 100,
    "width": 32
   }
  },
  {
   "addConstantScalar": {
    "freshId": 102,
    "typeId": 100,
    "word": [
     0
    ]
   }
  }
 ]
}
"#;
    assert_eq!(sandbox.text("out.transformations_json"), expected);
}

#[test]
fn the_range_counts_skipped_steps_too() {
    let sandbox = with_three_steps();
    for (range, applied) in [(0, 2), (1, 1), (2, 1), (9, 2), (-1, 1), (-3, 0), (i32::MIN, 0)] {
        sandbox
            .run(&format!("in.spv -o o.spv --replay steps.json --replay-range {range}"))
            .success();
        assert_eq!(step_count(&sandbox, "o.transformations"), applied, "range {range}");
    }
}

#[test]
fn explain_lists_the_steps_and_shows_the_diff() {
    let sandbox = with_three_steps();
    let plain = sandbox.run("explain in.spv steps.json").success().stdout();
    let lines: Vec<&str> = plain.lines().collect();
    assert!(lines[0].starts_with("0  AddTypeFloat: ") && lines[1].ends_with("[skipped]"));
    assert_eq!(lines[3..], ["3 steps, 1 skipped, 0 with a hazard"]);
    let diff = sandbox.run("explain in.spv steps.json --diff").success().stdout();
    assert!(diff.contains("\n+%100 = OpTypeFloat 32\n+%102 = OpConstant %100 0.0\n"), "{diff}");
}

#[test]
fn hexadecimal_big_endian_and_standard_streams_give_the_same_module() {
    let sandbox = Sandbox::with_shader("crc_bits");
    let bytes = sandbox.read("in.spv");
    let words = || bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let text: String = words().map(|word| format!("{word:#010x},\r\n")).collect();
    sandbox.write("words", format!("\t// 1112.0.0\r\n{text}"));
    sandbox.write("big", words().flat_map(u32::to_be_bytes).collect::<Vec<u8>>());
    sandbox.write("none", "");
    for name in ["in.spv", "words", "big"] {
        let mut command = sandbox.command();
        command
            .args(["-", "-o", "-", "--replay=none"])
            .stdin(File::open(sandbox.path(name)).unwrap());
        assert!(Run::of(&mut command).success().output.stdout == bytes, "{name}");
    }
    assert_eq!(sandbox.text("-.transformations_json"), "{}\n");
}

#[test]
fn stems_ignore_dots_in_folder_names() {
    let sandbox = with_three_steps();
    fs::create_dir(sandbox.path("run.1")).unwrap();
    sandbox.run("in.spv -o run.1/out --replay steps.json").success();
    assert_eq!(sandbox.list("run.1"), ["out", "out.transformations", "out.transformations_json"]);
}

#[test]
fn an_input_that_an_output_would_replace_is_kept() {
    let sandbox = with_three_steps();
    let original = sandbox.read("in.spv");
    sandbox.write("in.transformations_json", THREE_STEPS);
    sandbox.write("in.spv_old", "an earlier one");
    let run = sandbox.run("in.spv -o ./in.spv --replay in.transformations_json").success();
    run.says("kept the old './in.spv' as './in.spv_old2'");
    assert_eq!(sandbox.read("in.spv_old2"), original);
    assert_eq!(sandbox.text("in.spv_old"), "an earlier one");
    assert_eq!(sandbox.text("in.transformations_json_old"), THREE_STEPS);
}

#[test]
fn the_facts_of_another_module_do_not_stay_beside_the_output() {
    let sandbox = with_three_steps();
    sandbox.write("out.facts", "{}");
    sandbox.run("in.spv -o out.spv --replay steps.json").success().says("'out.facts_old'");
    assert!(!sandbox.exists("out.facts") && sandbox.exists("out.facts_old"));
}

#[test]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    let sandbox = with_three_steps();
    sandbox.write("target.spv", "old");
    std::os::unix::fs::symlink("target.spv", sandbox.path("link.spv")).unwrap();
    sandbox.run("in.spv -o link.spv --replay steps.json").success();
    assert!(sandbox.path("link.spv").is_symlink());

    sandbox.tool("mkfifo", ["pipe"]).success();
    let piped = std::thread::scope(|scope| {
        scope.spawn(|| sandbox.run("in.spv -o pipe --replay steps.json").success());
        sandbox.read("pipe")
    });
    assert_eq!(piped, sandbox.read("target.spv"));
    assert!(!sandbox.exists("pipe.transformations"));
}

#[test]
fn forcing_red_gives_a_valid_module_with_a_guard_that_fits_the_facts() {
    for (stem, env, guard) in [
        ("checker_rings", "vulkan1.0", "OpFOrdGreaterThan"),
        ("voronoi_cells.opt", "vulkan1.0", "OpFOrdGreaterThan"),
        ("maze_walk.vk13", "vulkan1.3", "OpFOrdGreaterThan"),
        ("digit_glyphs", "vulkan1.0", "OpBranchConditional %false"),
        ("terminate_in_helper", "vulkan1.3", "OpBranchConditional %false"),
    ] {
        let sandbox = Sandbox::with_shader(stem);
        sandbox.run("in.spv -o red.spv --force-render-red").success();
        sandbox.assert_valid("red.spv", env);
        let text = sandbox.tool("spirv-dis", ["red.spv"]).success().stdout();
        let (_, after_red) = text.split_once("%float_1 %float_0 %float_0 %float_1").unwrap();
        assert!(after_red.split("OpLabel").next().unwrap().contains(guard), "{stem}");
        assert!(!sandbox.exists("red.transformations"));
    }
    let run = Sandbox::with_shader("crc_bits").run("in.spv -o red.spv --force-render-red");
    run.fails_with("no fragment entry point");
}
