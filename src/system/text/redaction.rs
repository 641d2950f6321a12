//! Keeping this machine's folders and secrets out of what people publish.

use std::cmp::Reverse;

use regex_lite::Captures;

use super::regex;

/// A shorter value, such as `1` or `true`, would be found in any text.
const SHORTEST_SECRET: usize = 6;

/// Whether a variable only configures a Vulkan driver, so that its maintainers need to see it.
pub(crate) fn is_driver_setting(name: &str, value: &str) -> bool {
    let of_a_driver = regex!(
        r"(?x)^( RADV | ACO | NIR | MESA | LP | LVP | GALLIVM | GALLIUM | INTEL | ANV | TU | IR3
        | NVK | NAK | AMD | AMDVLK | PAN | PANVK | V3D | V3DV | MVK | SWIFTSHADER | VK | __GL | __NV )_"
    );
    let is_credential = regex!(r"TOKEN|KEY|SECRET|PASSW|LICEN[CS]E|AUTH|CREDENTIAL").is_match(name);
    of_a_driver.is_match(name) && !is_credential && !value.contains(['/', '\\'])
}

/// The variables of a target that may appear by name only.
#[derive(Default)]
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(crate) fn among<'a>(env: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        let secret = env.into_iter().filter(|(name, value)| !is_driver_setting(name, value));
        let mut all = Vec::from_iter(secret.map(|(name, value)| (name.clone(), value.clone())));
        all.retain(|(_, value)| !value.is_empty());
        // One value may be a part of another.
        all.sort_by_key(|(_, value)| Reverse(value.len()));
        Self(all)
    }

    /// Puts `$NAME` in the place of each value.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, value) in &self.0 {
            text = text.replace(&format!("{name}={value}"), &format!("{name}=${name}"));
            if value.len() >= SHORTEST_SECRET {
                text = text.replace(value, &format!("${name}"));
            }
        }
        text
    }
}

/// Leaves only the last name of each path that leads out of the current folder. This is for what a
/// program has printed, in which a path may hold spaces and have no quotes.
pub(crate) fn without_local_paths(text: &str) -> String {
    with_folders_as(text, "")
}

/// Puts `mark` in the place of the folders of each such path.
pub(crate) fn with_folders_as(text: &str, mark: &str) -> String {
    if !text.contains(['/', '\\']) {
        return text.to_owned();
    }
    let text = regex!(r"\bfile://[\w.-]*/").replace_all(text, "/");
    // A shell's quoting doubles each backslash.
    let on_windows = regex!(r#"\b[A-Za-z]:\\+(?:[^\\\n:*?"<>|]+\\+)*"#);
    let text = on_windows.replace_all(&text, mark);
    // A folder's name goes on after a space only if a slash follows within a few words.
    let folders = regex!(
        r#"(?x) (^ | [\s'"`=(\[{,;@] | \s-[A-Za-z] | [^/\s]:)
        ((?: ~ | \.\. )? (?: / (?: [^/\s'"`<>:.,;]+ (?: \x20 [^/\s'"`<>:,;]+ ){1,3} | [^/\s'"`<>:]+ ) )* /)
        ([\w.+-])"#
    );
    let last_name = |found: &Captures| match &found[2] {
        "/dev/" | "/" => found[0].to_owned(),
        _ => format!("{}{mark}{}", &found[1], &found[3]),
    };
    folders.replace_all(&text, last_name).into_owned()
}

/// [`without_local_paths`] for a shell command, in which a space ends a path that has no quotes.
pub(crate) fn with_bare_names(command: &str) -> String {
    let word = regex!(r#"(?:'[^']*'|"(?:[^"\\]|\\.)*"|[^\s'"])+"#);
    word.replace_all(command, |found: &Captures| {
        without_local_paths(&format!(" {}", &found[0]))[1..].to_owned()
    })
    .into_owned()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn folders_go_and_all_else_stays() {
        for (text, expected) in [
            ("'/home/my files/cc' --version: 1", "'cc' --version: 1"),
            ("#1 in Fold () at /src/opt/fold.cpp:3", "#1 in Fold () at fold.cpp:3"),
            ("at /srv/My Work/new/x.cpp and file:///srv/new/y.cpp", "at x.cpp and y.cpp"),
            ("no /a/x.h in b/y.h or /c/z.h", "no x.h in b/y.h or z.h"),
            ("searched:/opt/a/lib:/opt/b/lib64", "searched:lib:lib64"),
            (r"C:\Users\My Name\src\x.cpp(3)", "x.cpp(3)"),
        ] {
            assert_eq!(without_local_paths(text), expected);
        }
        let harmless = "a / b, x/y/z, </b></i>, https://a.org/b/c";
        assert_eq!(without_local_paths(harmless), harmless);
    }

    #[test]
    fn a_command_keeps_its_words_apart() {
        for (command, expected) in [
            ("/home/me/cc --lib=/opt/x/y.so -I/src/include a/b", "cc --lib=y.so -Iinclude a/b"),
            ("../build/cc @/srv/flags.rsp -o /dev/null", "cc @flags.rsp -o /dev/null"),
            ("'/home/my files/cc' x", "'cc' x"),
            (r#""C:\\Users\\My Name\\cc.exe" x"#, r#""cc.exe" x"#),
        ] {
            assert_eq!(with_bare_names(command), expected);
        }
    }

    #[test]
    fn only_a_drivers_settings_keep_their_values() {
        let env = [("RADV_FORCE_FAMILY", "navi21"), ("MESA_TOKEN", "swordfish"), ("PIN", "123")];
        let env = BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let hidden = Secrets::among(&env).hide("RADV_FORCE_FAMILY=navi21 PIN=123: bad swordfish");
        assert_eq!(hidden, "RADV_FORCE_FAMILY=navi21 PIN=$PIN: bad $MESA_TOKEN");
    }
}
