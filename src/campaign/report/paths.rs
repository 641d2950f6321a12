//! Keeping the folders of this machine out of what people publish.

use regex_lite::Captures;

use crate::campaign::signature::regex;

/// Leaves only the last name of each path that leads out of the current folder.
pub(super) fn without_local_paths(text: &str) -> String {
    let quoted = regex!(r"'(?:\.\.)?/[^'\n]*/([^'/\n]+)'").replace_all(text, "'$1'");
    let bare = regex!(r#"(^|[\s'"`=(\[,]|\s-[A-Za-z])((?:~|\.\.)?(?:/[^/\s'"`<>]+)*/)([\w.+-])"#);
    let last_name = |found: &Captures| match &found[2] {
        "/dev/" | "/" => found[0].to_owned(),
        _ => format!("{}{}", &found[1], &found[3]),
    };
    bare.replace_all(&quoted, last_name).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn folders_go_and_all_else_stays() {
        for (text, expected) in [
            ("/home/me/cc --lib=/opt/x/y.so -I/src/include a.spv", "cc --lib=y.so -Iinclude a.spv"),
            ("'/home/my files/cc' --version: 1", "'cc' --version: 1"),
            ("../build/cc -o /dev/null", "cc -o /dev/null"),
            ("#1 in Fold () at /src/opt/fold.cpp:3", "#1 in Fold () at fold.cpp:3"),
            (
                "a / b, x/y/z, </b></i>, https://a.org/b/c",
                "a / b, x/y/z, </b></i>, https://a.org/b/c",
            ),
        ] {
            assert_eq!(super::without_local_paths(text), expected);
        }
    }
}
