//! New types, constants and undefined values.

use crate::check::*;

#[test]
fn a_vector_type_is_declared_once() {
    let vector =
        step!(add_type_vector { fresh_id: "%t", component_type_id: "%int", component_count: 3 });
    module("").changes(vector.clone(), "+ %t = OpTypeVector %int 3");
    module("%v3int").refuses(vector);
}
