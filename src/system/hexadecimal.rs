//! Modules written as hexadecimal text, as compilers emit them for C arrays.

use anyhow::{Context as _, Result, bail, ensure};

fn is_separator(c: char) -> bool {
    c.is_whitespace() || c == ',' || c == '\0'
}

pub(super) fn is_hexadecimal(text: &str) -> bool {
    text.trim_start_matches(is_separator).starts_with(['0', 'x', 'X'])
}

/// How the first token, the start of the magic number, says that the rest is written.
#[derive(Clone, Copy)]
enum Form {
    Words,
    Bytes,
    BarePairs,
}

fn without_prefix(token: &str) -> Option<&str> {
    token.strip_prefix('0').unwrap_or(token).strip_prefix(['x', 'X'])
}

fn number(digits: &str, most_digits: usize) -> Option<u32> {
    let fits = digits.len() <= most_digits && digits.bytes().all(|c| c.is_ascii_hexdigit());
    u32::from_str_radix(digits, 16).ok().filter(|_| fits)
}

impl Form {
    fn of(first: &str) -> Result<Self> {
        Ok(match without_prefix(first) {
            Some("07230203" | "7230203") => Self::Words,
            Some("07" | "7" | "03" | "3") => Self::Bytes,
            None if first.starts_with("07") || first.starts_with("03") => Self::BarePairs,
            _ => bail!("its hexadecimal text does not start with the SPIR-V magic number"),
        })
    }

    fn append(self, token: &str, bytes: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Words => bytes.extend(number(without_prefix(token)?, 8)?.to_le_bytes()),
            Self::Bytes => bytes.push(number(without_prefix(token)?, 2)? as u8),
            Self::BarePairs => {
                for start in (0..token.len()).step_by(2) {
                    bytes.push(number(token.get(start..start + 2)?, 2)? as u8);
                }
            }
        }
        Some(())
    }

    fn description(self) -> &'static str {
        match self {
            Self::Words => "a word such as 0x07230203",
            Self::Bytes => "a byte such as 0x07",
            Self::BarePairs => "pairs of hexadecimal digits",
        }
    }
}

/// The binary module, in the byte order of the text.
pub(super) fn decode(text: &str) -> Result<Vec<u8>> {
    let tokens = |line| str::split(line, is_separator).filter(|token| !token.is_empty());
    let form = Form::of(tokens(text).next().unwrap_or_default())?;
    let mut bytes = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        for token in tokens(content) {
            form.append(token, &mut bytes).with_context(|| {
                let shown: String = token.chars().take(24).collect();
                format!("line {line}: expected {}, found {shown:?}", form.description())
            })?;
        }
    }
    ensure!(bytes.len() % 4 == 0, "its hexadecimal text ends inside a word");
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_every_form() {
        let little = [3, 2, 0x23, 7, 0xab, 0, 1, 0];
        let big = [7, 0x23, 2, 3, 0, 1, 0, 0xab];
        for (text, expected) in [
            ("0x07230203, 0x000100ab,\n", little),
            (" X7230203\0x100AB", little),
            ("0x3 0x2 0x23 0x7 0xab 0x0 0x1 0x0", little),
            ("x07,x23,x02,x03,x00,x01,x00,xab", big),
            ("0302 2307\r\nab000100", little),
            ("07230203000100AB", big),
        ] {
            assert!(is_hexadecimal(text));
            assert_eq!(decode(text).unwrap(), expected, "{text:?}");
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (text, expected) in [
            ("0x12345678", "magic number"),
            ("0x07230203\n0x123456789", "line 2: expected a word"),
            ("0x07230203 0x+1", "line 1: expected a word"),
            ("0x03 0x02 23", "line 1: expected a byte"),
            ("0302230", "line 1: expected pairs"),
            ("03é", "line 1: expected pairs"),
            ("03022307 00", "inside a word"),
        ] {
            let error = decode(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{text:?}: {error}");
        }
    }
}
