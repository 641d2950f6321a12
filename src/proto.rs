//! The messages of `.transformations`, `.transformations_json` and `.facts` files.
//!
//! They implement [`prost::Message`] for the binary form, and serde's traits for the JSON form.

#![allow(missing_docs, clippy::all)]

include!(concat!(env!("OUT_DIR"), "/spvtools.fuzz.protobufs.rs"));
include!(concat!(env!("OUT_DIR"), "/spvtools.fuzz.protobufs.serde.rs"));
