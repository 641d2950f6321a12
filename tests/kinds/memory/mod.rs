//! Variables, loads, stores, copies and access chains.

mod accesses;
mod chains;
mod copies;
mod variables;

use serde_json::Value;

use crate::check::*;

const LOCAL: &str = "%p = OpVariable %Function_int Function %int_1";
const PRIVATE: &str = "%private = OpVariable %Private_int Private %int_1";
const SHARED: &str = "%shared = OpVariable %Workgroup_int Workgroup";

/// With `BUFFER`, a pointer that makes the entry point use it.
const MEMBER: &str = "%member = OpAccessChain %StorageBuffer_int %buffer %int_0";

/// `%element` points into a local array, at an index that nothing has checked.
const UNCHECKED: &str = "%array = OpVariable %Function_a2int Function %a2int_0
    %i = OpIAdd %int %int_1 %int_1; %element = OpAccessChain %Function_int %array %i";

/// `%outer`, which has this function control, calls `%inner`, whose block is `%inside`.
fn promising(control: &str) -> Case {
    module(format!(
        "%outer = OpFunction %void {control} %fn_void; %start = OpLabel
        %call = OpFunctionCall %void %inner; OpReturn; OpFunctionEnd
        %inner = OpFunction %void None %fn_void; %inside = OpLabel
        %own = OpVariable %Function_int Function %int_1; %copy = OpCopyObject %int %int_1
        OpReturn; OpFunctionEnd"
    ))
}

fn inside() -> Value {
    at("%inside", "OpReturn")
}

fn load(pointer: &str, before: Value) -> Step {
    step!(load { fresh_id: "%new", pointer_id: pointer, instruction_to_insert_before: before })
}
