//! Moving an instruction past the next one.

use crate::check::*;
use crate::fixtures::*;

const MEMORY: &str = "%p = OpVariable %Workgroup_int Workgroup
    %q = OpVariable %Workgroup_int Workgroup; %free = OpVariable %Workgroup_int Workgroup";
const SUM: &str = "%x = OpIAdd %int %int_1 %int_2";
const READ: &str = "%y = OpLoad %int %p";
const WRITE: &str = "OpStore %q %int_1";
const BARRIER: &str = "OpMemoryBarrier %uint_2 %uint_264";
const CALL: &str = "%z = OpFunctionCall %int %helper %int_1";

/// A module with two neighbours, and the step that exchanges them.
fn neighbours(setup: &str, first: &str, second: &str) -> (Case, Step) {
    let opcode = first.split(' ').find(|word| word.starts_with("Op")).unwrap();
    let code = format!("{setup}; %start = OpCopyObject %int %int_1; {first}; {second}");
    let case = module(MEMORY).and(HELPER).and(GLSL).and(&code).irrelevant_pointee("%free");
    (case, step!(move_instruction_down { instruction: at("%start", opcode) }))
}

#[test]
fn instructions_that_cannot_tell_trade_places() {
    for (first, second) in [
        (SUM, CALL),
        (SUM, BARRIER),
        (BARRIER, SUM),
        (WRITE, "%z = OpExtInst %int %glsl SAbs %int_1"),
        (READ, "%z = OpLoad %int %q"),
        (READ, "OpStore %free %int_1"),
        (WRITE, "OpStore %free %int_1"),
        (WRITE, "%z = OpLoad %int %free"),
    ] {
        let (case, step) = neighbours("", first, second);
        case.changes(step, &format!("- {first}; {second}; + {first}"));
    }
}

#[test]
fn dependent_instructions_stay_in_order() {
    for (first, second) in [
        (SUM, "OpStore %q %x"),
        (SUM, "OpReturn"),
        (SUM, &branch("")),
        (CALL, SUM),
        (READ, CALL),
        (READ, BARRIER),
        (BARRIER, BARRIER),
        (READ, WRITE),
        (WRITE, READ),
        (WRITE, "OpStore %p %int_2"),
        (WRITE, "OpCopyMemory %p %q"),
        (READ, "%z = OpExtInst %float %glsl Frexp %float_3 %q"),
    ] {
        let (case, step) = neighbours("", first, second);
        case.refuses(step);
    }
}

#[test]
fn atomic_and_volatile_accesses_keep_their_order() {
    for (setup, first, second) in [
        ("", "%z = OpAtomicLoad %int %q %uint_2 %uint_258", READ),
        ("", WRITE, "OpAtomicStore %free %uint_2 %uint_260 %int_1"),
        ("", "%z = OpLoad %int %q Volatile", READ),
        ("OpDecorate %p Coherent", "%z = OpLoad %int %q", READ),
        ("", WRITE, "OpCopyMemory %p %free"),
    ] {
        let (case, step) = neighbours(setup, first, second);
        case.flags(step, MemoryOrder);
    }
}

#[test]
fn so_do_those_to_images() {
    let read = |id| format!("{id} = OpImageRead %v4int %canvas %v2int_0");
    let (case, step) = neighbours(STORAGE_IMAGE, &read("%y"), &read("%z"));
    case.applies(step.clone());
    case.and("OpDecorate %binding Coherent").flags(step.clone(), MemoryOrder);
    case.replace("%v2int_0", "%v2int_0 VolatileTexel")
        .and(VULKAN_MEMORY)
        .and("OpExtension \"SPV_KHR_vulkan_memory_model\"")
        .flags(step, MemoryOrder);
}
