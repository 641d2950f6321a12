//! The reference's JSON layout: a line for each field and element, and one space for each level.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

pub(crate) fn write(writer: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    message
        .serialize(&mut serde_json::Serializer::with_formatter(&mut *writer, Layout::default()))?;
    writer.write_all(b"\n")
}

/// serde's own `PrettyFormatter` writes each level's space by itself, and most of a sequence is
/// indentation.
#[derive(Default)]
struct Layout {
    depth: usize,
    is_empty: bool,
}

impl Layout {
    fn new_line<W: ?Sized + Write>(&self, writer: &mut W, after_comma: bool) -> io::Result<()> {
        // No message nests anywhere near this deep.
        const START: &[u8] = b",\n                                ";
        writer.write_all(&START[usize::from(!after_comma)..START.len().min(2 + self.depth)])
    }

    fn open<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: u8) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        writer.write_all(&[bracket])
    }

    fn close<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: u8) -> io::Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_empty) {
            self.new_line(writer, false)?;
        }
        writer.write_all(&[bracket])
    }

    fn item<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.is_empty = false;
        self.new_line(writer, !first)
    }
}

impl Formatter for Layout {
    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b'[')
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b']')
    }

    fn begin_array_value<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.item(writer, first)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b'{')
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b'}')
    }

    fn begin_object_key<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.item(writer, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn empty_messages_and_lists_stay_on_one_line() {
        let mut json = Vec::new();
        super::write(&mut json, &serde_json::json!({"a": {}, "b": [[], 1], "c": {}})).unwrap();
        let expected = "{\n \"a\": {},\n \"b\": [\n  [],\n  1\n ],\n \"c\": {}\n}\n";
        assert_eq!(String::from_utf8(json).unwrap(), expected);
    }
}
