//! What compilers print, and the signature that each gets.

use super::signature::{Kind, Signature};
use crate::system::process::{Ending, Finished};

const ABORT: Ending = Ending::Signalled(libc::SIGABRT);
const FAULT: Ending = Ending::Signalled(libc::SIGSEGV);
const FAILURE: Ending = Ending::Exited(1);

fn signature(ending: Ending, stderr: &str) -> Signature {
    Signature::of_command(&Finished { ending, stdout: String::new(), stderr: stderr.to_owned() })
}

#[test]
fn crash_reports_keep_their_place_and_lose_the_rest() {
    for (ending, stderr, expected) in [
        (
            ABORT,
            "cross: ./src/cross.cpp:3962: void a::B::scope(a::F&, int): Assertion `x.merge == 2' failed.",
            "assertion `x.merge == 2` in scope (cross.cpp)",
        ),
        (
            ABORT,
            "Assertion failed: (id != 0), function Fold, file /src/fold.cpp, line 8.",
            "assertion `id != 0` in Fold (fold.cpp)",
        ),
        (
            Ending::Exited(101),
            "\nthread 'main' (77) panicked at /x/naga-1.0/src/spv/mod.rs:12:5:\nindex 7 of 3\nnote: run",
            "panic at spv/mod.rs:12: index N of N",
        ),
        (
            Ending::Exited(101),
            "thread 'main' panicked at 'no entry 9', src/main.rs:3:5",
            "panic at src/main.rs:3: no entry N",
        ),
        (
            Ending::Exited(3),
            r#"Assertion failed: def && "no def", file C:\src\opt\fold.cpp, line 12"#,
            r#"assertion `def && "no def"` (fold.cpp)"#,
        ),
        (
            FAILURE,
            "==12==ERROR: AddressSanitizer: heap-use-after-free on address 0x60\n\
             #0 0x4f in __asan_memcpy\n#1 0x5e in opt::Fold(int) /src/fold.cpp:3",
            "AddressSanitizer: heap-use-after-free in opt::Fold",
        ),
        (
            FAILURE,
            "/src/fold.cpp:31:9: runtime error: shift exponent 40 is too large",
            "undefined behaviour at fold.cpp:31: shift exponent N is too large",
        ),
        (
            ABORT,
            "terminate called after throwing an instance of 'std::out_of_range'\n  what():  at 12",
            "uncaught std::out_of_range: at N",
        ),
        (ABORT, "free(): invalid pointer\nAborted", "free(): invalid pointer"),
    ] {
        let found = signature(ending, stderr);
        assert_eq!((found.to_string(), found.vague), (format!("crash: {expected}"), false));
    }
}

#[test]
fn messages_lose_ids_names_numbers_paths_and_instructions() {
    for (stderr, expected) in [
        (
            "error: line 52: OpReturnValue Value <id> '81[%sum]'s type is wrong.\n  OpReturnValue %sum",
            "OpReturnValue Value IDs type is wrong.",
        ),
        ("warning: old\n\x1b[31merror\x1b[0m: can't lower 'main' at 0x1f", "can't lower … at N"),
        ("variant.spv:3:4: error: no /tmp/a1/b for _17", "no FILE for ID"),
        ("error: at /srv/My Work/x.cpp, file:///srv/y.cpp", "at FILE, FILE"),
        ("error: cannot fold %9 = OpIAdd %int %3 %4", "cannot fold …"),
        ("error: bad type Vector { size: Tri, width: 4 }", "bad type Vector {…}"),
        ("Function [1] 'f' is invalid: \n\tExpression [7] is invalid\n\tNo Int(3)", "No Int(…)"),
        ("Could not parse WGSL:\nerror: division by zero\n  | 1 / 0", "division by zero"),
        ("reading\nblocks 3, 4, 5 form a loop", "blocks N form a loop"),
    ] {
        assert_eq!(signature(FAILURE, stderr).to_string(), format!("rejection: {expected}"));
    }
}

#[test]
fn a_bare_ending_is_vague() {
    for (ending, stderr, expected) in [
        (FAULT, "error: unrelated", "crash: signal SIGSEGV"),
        (Ending::Exited(139), "Segmentation fault", "crash: signal SIGSEGV"),
        (Ending::Exited(3), "warning: unrelated", "rejection: exit status 3"),
        (Ending::TimedOut, "error: unrelated", "hang: no answer within the time limit"),
    ] {
        let found = signature(ending, stderr);
        assert_eq!((found.to_string().as_str(), found.vague), (expected, true));
    }
}

#[test]
fn only_a_clean_refusal_states_a_limit() {
    let listed = ["no more than 4 sets".to_owned()];
    for stderr in ["unsupported opcode", "error: GLSL doesn't support it", "no more than 8 sets"] {
        assert!(signature(FAILURE, stderr).states_a_limit(&listed), "{stderr}");
        assert!(!signature(FAULT, stderr).states_a_limit(&listed), "{stderr}");
        assert!(!signature(ABORT, stderr).states_a_limit(&listed), "{stderr}");
        assert!(!Signature::of_invalid_output(stderr).states_a_limit(&listed), "{stderr}");
    }
    for stderr in [
        "error: Cannot resolve expression type.",
        "error: internal compiler error: unsupported node",
        "cc: lower.c:9: lower: Assertion `!\"unsupported type\"' failed.",
        "thread 'main' panicked at src/main.rs:3:5:\nnot implemented",
        "==1==ERROR: AddressSanitizer: SEGV\n#0 0x55 in RemoveUnsupported /src/pass.cpp:3",
    ] {
        assert!(!signature(FAILURE, stderr).states_a_limit(&listed), "{stderr}");
    }
}

#[test]
fn only_the_words_that_vary_give_way() {
    let of = |text: &str| Signature::vague(Kind::Rejection, text);
    let shared = of("job abc: bad hint in xy z").shared_with(&[of("job q: bad hint in w")]);
    assert_eq!(shared.text, "job ‹…› bad hint in ‹…›");
    assert!(shared.covers(&of("job one two: bad hint in it")));
    assert!(!shared.covers(&of("job abc: bad loop in xy")));
    assert!(!shared.covers(&Signature { kind: Kind::Crash, ..of("job q: bad hint in w") }));
    assert_eq!(of("a b").shared_with(&[of("b a")]).text, "‹…›");
}

#[test]
fn a_drivers_signature_is_its_cause_and_not_a_heading_or_an_earlier_error() {
    let of = |log: &str| {
        let log = format!("MESA: error: cannot open /dev/dri/card0\n{log}\n");
        Signature::of_driver(Kind::Crash, "signal SIGABRT", &log).text
    };
    let aco =
        |cause: &str| of(&format!("ACO ERROR:\n    In file ../aco/check.cpp:12\n    {cause}"));
    assert_eq!(
        aco("Wrong operand size: v1: %7:v[3] = v_add_f32 %5, %6"),
        "ACO ERROR: Wrong operand size: v_add_f32 (check.cpp)"
    );
    assert_eq!(
        aco("Unimplemented NIR instr bit size: vec1 8 div ssa_12 = ifind_msb ssa_3"),
        "ACO ERROR: Unimplemented NIR instr bit size: ifind_msb (check.cpp)"
    );
    assert_eq!(
        aco("Definition of %4 does not dominate use: v1: %8 = v_add_u32 -3, %4"),
        "ACO ERROR: Definition of ID does not dominate use (check.cpp)"
    );
    assert_eq!(
        aco(
            "RA error found at instruction in BB3:\nv1: %7:v[3] = v_mov_b32 %5\nOperand 0 is missing a register"
        ),
        "ACO ERROR: Operand N is missing a register (check.cpp)"
    );
    assert_eq!(
        aco("Optimizer: the count of uses is off:  s1: %14 = s_load_dword %6, 32"),
        "ACO ERROR: the count of uses is off: s_load_dword (check.cpp)"
    );
    let nir = |when: &str| {
        of(&format!("NIR validation failed {when}\n1 errors:\n%1 = phi error: ok (v.c:1)"))
    };
    assert_eq!(
        nir("after nir_opt_if in ../src/lvp_pipeline.c:262"),
        "NIR validation failed after nir_opt_if"
    );
    assert_eq!(nir("after spirv cfg"), "NIR validation failed after spirv cfg");
    assert_eq!(nir("with 2 errors:"), "NIR validation failed");
    assert_eq!(of("LLVM ERROR: Cannot select"), "LLVM ERROR: Cannot select");
}
