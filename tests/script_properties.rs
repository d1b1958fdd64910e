//! Any text, sent through a ref in any place in a command, comes back unchanged from the real shells.

use std::process::Command;

use loop_core::syntax::condition::Condition;
use loop_core::syntax::script;
use loop_core::syntax::template::Template;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Each prints `<`, the value and `>`.
const PLACES: [&str; 12] = [
    "printf '<%s>' {{v}}",
    "printf %s \"<{{v}}>\"",
    "printf %s '<{{v}}>'",
    "printf %s '<'{{v}}\\>",
    "printf %s \"$(printf '<%s>' {{v}})\"",
    "printf %s \"$(printf %s \"<{{v}}>\")\" # it's {{v}}",
    "cat <<END\n<{{v}}>\nEND",
    "cat <<-END | cat\n\t$(printf '<%s>' {{v}})\n\tEND",
    ": <<'A' <<B\nit's \"\nA\n'\nB\nprintf '<%s>' {{v}}",
    "# don't\nx=${HOME#'/'}$((1 << 2)); printf '<%s>' {{v}}",
    "f() ( printf '<%s>' \"$1\" ); f {{v}}",
    "case a in a) printf '<%s>' {{v}};; esac",
];

fn parse(text: &str) -> Template {
    Template::parse(text, Default::default(), "")
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_value_stays_text(value in r#"(\$\(touch ran\)|`touch ran`|; ?touch ran|\nEND\n|\$HOME|[-'"\\ \t\n*?$!#&|<>(){}a日%])*"#) {
        let directory = env!("CARGO_TARGET_TMPDIR");
        for (place, shell) in PLACES.iter().flat_map(|place| [(place, "sh"), (place, "bash")]) {
            let mut command = Command::new(shell);
            command.arg("-c").arg(script::of(&parse(place)).unwrap()).current_dir(directory);
            let printed = command.envs([0, 1].map(|number| (script::variable(number), &value))).output().unwrap().stdout;
            let printed = String::from_utf8(printed).unwrap();
            prop_assert_eq!(printed.trim_end_matches('\n'), format!("<{value}>"), "{} in {}", place, shell);
            prop_assert!(!std::path::Path::new(directory).join("ran").exists());
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_panics_a_reader(text in r#"(\{\{v\}\}|<<|not | and |==|[-'"\\ \n$`#(){}\[\]<.1a日!])*"#) {
        if let Ok(script) = script::of(&parse(&text)) {
            prop_assert!(!script.contains('\0'));
        }
        if let Ok(condition) = Condition::parse(&text, Default::default(), "") {
            prop_assert_eq!(condition.text, text);
        }
    }
}
