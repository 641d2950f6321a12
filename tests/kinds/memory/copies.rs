//! OpCopyMemory: adding one, splitting one, and making one of a load and a store.

use super::*;
use crate::fixtures::*;
use crate::shapes::{INTERLOCKS, RAY_GENERATION, STAGE_EFFECTS, TRACE, stage};

const TARGET: &str = "%target = OpVariable %Function_int Function";

fn add_copy(source: &str, class: &str, initialiser: &str) -> Step {
    step!(add_copy_memory {
        instruction_descriptor: end(),
        fresh_id: "%v",
        source_id: source,
        storage_class: class,
        initializer_id: initialiser
    })
}

fn split() -> Step {
    step!(replace_copy_memory_with_load_store {
        fresh_id: "%x",
        copy_memory_instruction_descriptor: at("%entry", "OpCopyMemory")
    })
}

fn fuse() -> Step {
    step!(replace_load_store_with_copy_memory {
        load_instruction_descriptor: at("%x", "OpLoad"),
        store_instruction_descriptor: at("%last", "OpStore")
    })
}

/// Loads from `source`, runs `between`, and stores to `%target`.
fn transfer(setup: &str, source: &str, between: &str) -> Case {
    module(format!(
        "{TARGET}; {setup}; %x = OpLoad %int {source}; {between}
        %last = OpCopyObject %int %int_1; OpStore %target %x"
    ))
}

#[test]
fn memory_is_copied_to_a_new_irrelevant_variable() {
    let case = module(LOCAL).and("%Private_int");
    case.changes(
        add_copy("%p", "Private", "%int_0"),
        "+ %v = OpVariable %Private_int Private %int_0; ...; + OpCopyMemory %v %p; OpReturn",
    );
    case.changes(
        add_copy("%p", "Function", "%int_0"),
        "%entry = OpLabel; + %v = OpVariable %Function_int Function %int_0
        ...
        + OpCopyMemory %v %p; OpReturn",
    );
    case.after(add_copy("%p", "Function", "%int_0")).applies(store("%v", "%int_2", end()));
    case.and("%Workgroup_int").refuses(add_copy("%p", "Workgroup", "%int_0"));
    case.and("%x = OpLoad %int %p").refuses(add_copy("%p", "Function", "%x"));
    case.refuses(add_copy("%p", "Function", "%uint_0"));
}

#[test]
fn a_new_copy_has_the_risks_of_a_load_and_a_variable() {
    let to_local = |source| add_copy(source, "Function", "%int_0");
    module(SHARED).and("%Function_int").flags(to_local("%shared"), DataRace);
    module(UNCHECKED).flags(to_local("%element"), OutOfBounds);
    module(TARGET).flags(to_local("%target"), UndefinedValue);
    module(PHYSICAL).and("%Function_int").version(5).refuses(to_local("%address"));
    promising("Pure").and("%Private_int").flags(
        with(add_copy("%own", "Private", "%int_0"), "instruction_descriptor", inside()),
        Purity,
    );
    module(UNIFORM).and("%Function_block").refuses(add_copy("%uniform", "Function", "%null_block"));
    module(BUFFER)
        .and("OpEntryPoint GLCompute %main \"main\" %buffer; OpExecutionMode %main LocalSize 1 1 1")
        .and("%Function_a2int; %array = OpAccessChain %StorageBuffer_a2int %buffer %int_1")
        .version(5)
        .refuses(add_copy("%array", "Function", "%a2int_0"));
}

#[test]
fn a_copy_splits_unless_its_operands_matter() {
    let copying = |masks| module(format!("{LOCAL}; {TARGET}; OpCopyMemory %target %p {masks}"));
    copying("Nontemporal").changes(
        split(),
        "- OpCopyMemory %target %p Nontemporal; + %x = OpLoad %int %p; + OpStore %target %x",
    );
    copying("Volatile").flags(split(), MemoryOrder);
    copying("None Volatile").version(4).flags(split(), MemoryOrder);
    copying("").refuses(with(split(), "fresh_id", "%p"));
    module(TARGET)
        .and(PHYSICAL)
        .and("OpCopyMemory %target %address Aligned 4")
        .version(5)
        .refuses(split());
    module(BUFFER)
        .replace("%block = OpTypeStruct", "%a2int = OpTypeRuntimeArray %int; %block = OpTypeStruct")
        .and("OpCopyMemory %buffer %buffer")
        .refuses(split());
}

#[test]
fn a_load_and_a_store_fuse() {
    let case = transfer(LOCAL, "%p", "%y = OpLoad %int %p; %z = OpIAdd %int %x %y");
    case.changes(fuse(), "- OpStore %target %x; + OpCopyMemory %target %p");
    case.replace("%target %x", "%target %y").refuses(fuse());
    transfer(LOCAL, "%p", "OpBranch %next; %next = OpLabel").refuses(fuse());
}

#[test]
fn a_plain_write_in_between_prevents_fusing() {
    for between in [
        "OpStore %target %int_2",
        "OpCopyMemory %target %shared",
        "%y = OpAtomicIIncrement %int %shared %uint_2 %uint_0",
        "OpMemoryBarrier %uint_2 %uint_264",
    ] {
        transfer(SHARED, "%shared", between).refuses(fuse());
    }
}

#[test]
fn any_other_effect_in_between_is_a_hazard() {
    let call = "%y = OpFunctionCall %int %helper %x";
    transfer(PRIVATE, "%private", call).and(HELPER).flags(fuse(), MemoryOrder);
    transfer(SHARED, "%shared", "OpControlBarrier %uint_2 %uint_2 %uint_264")
        .flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p", "%y = OpExtInst %float %glsl Frexp %float_3 %p")
        .and(GLSL)
        .flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p", "%y = OpExtInst %float %glsl Sin %float_3").and(GLSL).applies(fuse());
    let image = format!("{BUFFER}; {MEMBER}; {STORAGE_IMAGE}");
    transfer(&image, "%member", "OpImageWrite %canvas %v2int_0 %v4int_0")
        .flags(fuse(), MemoryOrder);
    let old_buffer = format!("{UNIFORM}; %member = OpAccessChain %Uniform_int %uniform %int_0");
    transfer(&old_buffer, "%member", "OpMemoryBarrier %uint_1 %uint_72")
        .replace("%block Block", "%block BufferBlock")
        .flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p", "OpDemoteToHelperInvocation")
        .and(FRAGMENT)
        .and("OpCapability DemoteToHelperInvocation")
        .version(6)
        .flags(fuse(), MemoryOrder);
}

#[test]
fn a_source_must_bear_being_read_twice() {
    let buffer = transfer(&format!("{BUFFER}; {MEMBER}"), "%member", "");
    buffer.applies(fuse());
    buffer.and("OpMemberDecorate %block 0 Coherent").flags(fuse(), MemoryOrder);
    buffer.and("OpDecorate %buffer Volatile").flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p Volatile", "").flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p", "")
        .replace("%target %x", "%target %x Volatile")
        .flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p", "").irrelevant_pointee("%p").flags(fuse(), MemoryOrder);
    transfer(PHYSICAL, "%address Aligned 4", "").version(5).refuses(fuse());
    module(BUFFER)
        .replace("%int %a2int", "%short %a2int")
        .and(STORAGE_ONLY)
        .and("%p = OpAccessChain %StorageBuffer_short %buffer %int_0; %x = OpLoad %short %p")
        .and("%last = OpCopyObject %int %int_1; OpStore %p %x")
        .refuses(fuse());
}

#[test]
fn so_is_an_effect_of_another_stage() {
    for (model, between) in STAGE_EFFECTS {
        transfer(LOCAL, "%p", between).and(&stage(model)).version(4).flags(fuse(), MemoryOrder);
    }
    transfer(RAY_GENERATION, "%payload", TRACE).version(4).flags(fuse(), MemoryOrder);
    transfer(LOCAL, "%p", "OpBeginInvocationInterlockEXT; OpEndInvocationInterlockEXT")
        .and(FRAGMENT)
        .and(INTERLOCKS)
        .flags(fuse(), MemoryOrder);
}

#[test]
fn an_untyped_pointer_is_no_source_of_a_copy() {
    let setup = format!("{BUFFER}; {UNTYPED}; {UNTYPED_MEMBER}");
    module(&setup).and("%Function_int").refuses(add_copy("%untyped", "Function", "%int_0"));
    transfer(&setup, "%untyped", "").refuses(fuse());
}
