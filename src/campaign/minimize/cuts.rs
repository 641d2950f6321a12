//! The ways to shorten source text that has braces, and a statement on each line. Only a compiler can
//! tell which of them leave a program.

use std::cmp::Reverse;
use std::ops::Range;

/// A longer text has not come from a reduced module, and a few cuts would not help it.
const LONGEST_TEXT: usize = 50_000;

/// One part of the text gives way to a part of itself, which may be empty.
pub(super) struct Cut {
    outer: Range<usize>,
    kept: Range<usize>,
}

impl Cut {
    /// Blank lines go too.
    pub(super) fn made_in(&self, text: &str) -> String {
        let parts = [0..self.outer.start, self.kept.clone(), self.outer.end..text.len()];
        let text = parts.map(|part| &text[part]).concat();
        text.split_inclusive('\n').filter(|line| !line.trim().is_empty()).collect()
    }

    /// A cut that has failed is worth another try once some use of its first name has gone, as that may be
    /// a declaration's.
    pub(super) fn identity(&self, text: &str) -> (String, String, usize) {
        let outer = &text[self.outer.clone()];
        let names = outer.split(|c| !is_word(c)).filter(|it| it.contains('_'));
        let uses = names.take(3).map(|name| text.matches(name).count()).sum();
        (outer.to_owned(), text[self.kept.clone()].to_owned(), uses)
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether the line with this position is within a function or a type.
fn is_indented(text: &str, at: usize) -> bool {
    let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
    text[line..].starts_with([' ', '\t'])
}

/// Those that remove most come first.
pub(super) fn cuts(text: &str, within_expressions: bool) -> Vec<Cut> {
    let mut all = Vec::new();
    if text.len() <= LONGEST_TEXT {
        all.extend(text.contains("\n\n").then_some(Cut { outer: 0..0, kept: 0..0 }));
        all.extend(of_statements(text));
        all.extend(within_expressions.then(|| of_expressions(text)).into_iter().flatten());
    }
    all.sort_by_key(|cut| Reverse(cut.outer.len() - cut.kept.len()));
    all
}

/// A statement or declaration goes, or a block takes the place of the construct around it.
fn of_statements(text: &str) -> Vec<Cut> {
    let mut lines = Vec::new();
    for line in text.split_inclusive('\n') {
        let start = lines.last().map_or(0, |(range, _): &(Range<usize>, _)| range.end);
        lines.push((start..start + line.len(), line.trim()));
    }
    lines.retain(|(_, line)| !line.is_empty());
    let mut all = Vec::new();
    for (index, (first, words)) in lines.iter().enumerate() {
        // These stand alone. An attribute of a function stays, as some compilers insist on it.
        if words.starts_with('#') || words.ends_with([']', ',']) && is_indented(text, first.start) {
            all.push(Cut { outer: first.clone(), kept: 0..0 });
        }
        let (mut depth, mut body) = (0, None);
        for (range, line) in
            lines[index..].iter().take_while(|_| !words.starts_with(['{', '}', '#']))
        {
            depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
            if depth > 0 {
                body.get_or_insert(range.end);
            } else if depth < 0 {
                break;
            } else if line.ends_with([';', '}']) {
                // Outside a function, the statements of a body would be no program.
                let inner = body.filter(|_| is_indented(text, first.start));
                let kept = std::iter::once(0..0).chain(inner.map(|start| start..range.start));
                all.extend(kept.map(|kept| Cut { outer: first.start..range.end, kept }));
                break;
            }
        }
    }
    all
}

/// An argument takes the place of a call, or an operand that of what stands in parentheses.
fn of_expressions(text: &str) -> Vec<Cut> {
    // Each open bracket has its position, and the starts and ends of the pieces within it.
    let (mut all, mut open) = (Vec::new(), Vec::<(usize, Vec<usize>)>::new());
    for (at, c) in text.char_indices() {
        match (c, open.last_mut()) {
            ('(' | '[' | '{', _) => open.push((at, vec![at + 1])),
            (',' | ' ', Some((_, bounds))) => bounds.extend([at, at + 1]),
            (')' | ']' | '}', Some(_)) => {
                let Some((start, mut bounds)) =
                    open.pop().filter(|_| c == ')' && is_indented(text, at))
                else {
                    continue;
                };
                bounds.push(at);
                let before = &text[..start];
                let callee = before.trim_end_matches(is_word);
                // A method needs its object, and a keyword or a semantic its parentheses.
                let line = callee.rsplit('\n').next().unwrap_or_default().trim();
                let is_statement = line.chars().all(is_word) || line.ends_with(['.', ':']);
                let pieces = bounds.chunks(2).map(|pair| pair[0]..pair[1]);
                let operands =
                    pieces.filter(|it| !is_statement && text[it.clone()].contains(is_word));
                all.extend(operands.map(|kept| Cut { outer: callee.len()..at + 1, kept }));
            }
            _ => {}
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results(text: &str) -> Vec<String> {
        cuts(text, true).iter().map(|cut| cut.made_in(text)).collect()
    }

    #[test]
    fn statements_go_whole_and_the_largest_first() {
        let text = "void f()\n{\n\n [flatten]\n if (a)\n {\n  g();\n }\n}\n";
        let expected = [
            "",
            "void f()\n{\n}\n",
            "void f()\n{\n  g();\n}\n",
            "void f()\n{\n [flatten]\n}\n",
            "void f()\n{\n [flatten]\n  g();\n}\n",
            "void f()\n{\n if (a)\n {\n  g();\n }\n}\n",
            "void f()\n{\n [flatten]\n if (a)\n {\n }\n}\n",
            "void f()\n{\n [flatten]\n if (a)\n {\n  g();\n }\n}\n",
        ];
        assert_eq!(results(text), expected);
    }

    #[test]
    fn operands_take_the_place_of_calls_and_parentheses() {
        let mut found = results(" x = min(é, (b + c));");
        found.sort();
        assert_eq!(found, ["", " x = (b + c);", " x = min(é, b);", " x = min(é, c);", " x = é;"]);
    }

    #[test]
    fn brackets_that_do_not_match_do_no_harm() {
        assert_eq!(results(" ]\n ) ({ ("), [" ) ({ ("]);
    }
}
