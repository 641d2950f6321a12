//! Names that a translator cannot use as they are.

use crate::passes::prelude::*;

/// Each line has the keywords, built-in functions or other trouble of one language.
const AWKWARD: [&str; 6] = [
    "input output sample patch common filter active buffer shared precise texture mix dot vec4 uint gl_Position gl_x",
    "linear register packoffset groupshared cbuffer vector matrix half float4 lerp frac saturate mul line point SV_Target",
    "kernel device constant thread threadgroup fragment vertex metal select access and or not bias level as_type",
    "fn let var loop continuing override alias enable ptr f32 vec4f array atomic self target workgroup",
    "main int float if for return struct true NULL INFINITY min max abs assert __LINE__ VERSION",
    "_ __ a__b _0 _12 _3_m0 _m0 0a a.b a-b a(vf4; é 名前 x x x_1 param tmp spvUnsafeArray",
];
const LONG: usize = 1500;

fn awkward(run: &mut Run) -> Option<String> {
    Some(match run.random.below(40) {
        0 => String::new(),
        1 => "long".repeat(LONG / 4),
        2 => "two words */ \"".to_owned(),
        _ => {
            let language = run.random.pick(&AWKWARD)?;
            run.random.pick_from(language.split(' '))?.to_owned()
        }
    })
}

pub(in crate::passes) fn names(run: &mut Run) -> Option<()> {
    // Many things get one name, so that they clash.
    let favourite = awkward(run)?;
    run.several(|run| {
        let name = if run.random.chance(35) { favourite.clone() } else { awkward(run)? };
        let (sort, (m, random)) = (run.random.below(6), (&run.cx.module, &mut run.random));
        let function = random.pick(m.functions())?;
        let target_id = match sort {
            0 => m.function_id(function),
            1 => m.id(random.pick_from(m.parameters(function))?),
            2 => m.id(random
                .pick_from(m.insts(m.entry(function)?).take_while(|&it| is_variable(m.op(it))))?),
            3 => random.pick_from(
                run.sites.types.iter().copied().filter(|&ty| m.op_of(ty) == Op::TypeStruct),
            )?,
            4 => random.pick(&run.sites.globals)?,
            _ => run.local_result()?,
        };
        let is_member = sort == 3 && run.random.chance(70);
        let member = if is_member { run.random.range(0..=2) } else { 0 };
        run.apply(AddName { target_id, is_member, member, name })
    })
}

pub(in crate::passes) fn entry_point(run: &mut Run) -> Option<()> {
    let function_id = run.module().entry_points().first()?.function;
    run.apply(AddEntryPoint { function_id, name: "again".to_owned() })
}
