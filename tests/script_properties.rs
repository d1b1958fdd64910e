//! Scripts on the real shells. Any text, sent through a ref in any place in a command, comes back unchanged or is
//! refused, and never runs.

use std::process::{Command, Output};

use loop_core::syntax::condition::Condition;
use loop_core::syntax::script::{self, Interpreter, Script, ScriptLaunch};
use loop_core::syntax::template::Template;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Each prints `<`, the value and `>`.
const PLACES: [&str; 14] = [
    "printf '<%s>' {{v}}",
    "printf %s \"<{{v}}>\"",
    "printf %s '<{{v}}>'",
    "printf %s '<'{{v}}\\>",
    "printf %s \"$(printf '<%s>' {{v}})\"",
    "printf %s \"$(printf %s \"<{{v}}>\")\" # it's {{v}}",
    "cat <<END\n<{{v}}>\nEND",
    "cat <<-END | cat\n\t$(printf '<%s>' {{v}} | cat)\n\tEND",
    ": <<'A' <<B\nit's \"\nA\n'\nB\nprintf '<%s>' {{v}}",
    "# don't\nx=${HOME#'/'}$((1 << 2)); printf '<%s>' {{v}}",
    "f() ( printf '<%s>' \"$1\" ); f {{v}}",
    "case a in b|a) printf '<%s>' {{v}};; esac",
    ": \"${x:-\"}\"}\"; for x in {{v}}; do printf '<%s>' \"$x\"; done | cat",
    "export x={{v}}; printf '<%s>' \"$x\"",
];

const BASH_PLACES: [&str; 8] = [
    "a=(x {{v}}); printf '<%s>' \"${a[1]}\"",
    "f() { local x={{v}}; printf '<%s>' \"$x\"; }; f",
    "printf -v x '<%s>' {{v}}; printf %s \"$x\"",
    "cat <<<\\<{{v}}\\>",
    "cat <(printf '<%s>' {{v}})",
    ": $'it\\'s'; printf '<%s>' {{v}}",
    "x={{v}}; [[ $x == *\"]]\"* || $x =~ (a|b) || -n a ]] && printf '<%s>' \"$x\"",
    "function f { printf '<%s>' {{v}}; }; f |& cat",
];

/// Where bash evaluates a value, however it is quoted. `@` is a ref, or a variable that holds one.
const EVALUATED: [&str; 39] = [
    "echo $((@ + 1))",
    "echo $[@]",
    "((@))",
    "for ((i = @; i < 0; i++)); do :; done",
    "[[ @ -gt 0 ]]",
    "[[\n0 -eq @ ]]",
    "n=a[@]; echo $((n))",
    "[[ -v @ ]]",
    "[ -v @ ]",
    "test -v @",
    "let @",
    "let n=@",
    "builtin let @",
    "'let' @",
    "a[@]=1",
    "a[1 + @]=1",
    "a=([@]=1)",
    "a=(1); echo ${a[@ + 0]}",
    "s=abc; echo ${s:@}",
    "s=abc; echo ${s:0:@}",
    "declare @=1",
    "declare a[@]=1",
    "declare -a a=@",
    "a=(); declare a=@",
    "declare -n r=@; echo $r",
    "f() { local @=1; }; f",
    "read @ <<<1",
    "read -r -p x @ <<<1",
    "printf -v @ x",
    "a=(1); unset @",
    "echo >&@",
    "declare -i n=@",
    "declare -i n; n=@",
    "OPTIND=@",
    "n=0; read -r n <<<@; echo $((n))",
    "n=@; echo ${!n}",
    "n=@; m=$n; [[ m -gt 0 ]]",
    "f() { echo $(($1)); }; f @",
    "n=$(printf %s @); echo $((n))",
];

/// Where a value can be an option that takes a name.
const OPTIONS: [&str; 3] = ["printf {{v}} x", "x={{v}}; [ $x ]", "x={{v}}; [ $x = y ]"];

fn parse(text: &str, shell: Option<&str>) -> Result<Script, String> {
    let shell = shell.map(|shell| Interpreter::parse(shell).unwrap());
    let template = Template::parse(text, Default::default(), "");
    Script::parse(&template, Default::default(), shell.as_ref()).map_err(|problem| problem.message)
}

/// Gives the output, and whether the value ran.
fn run(launch: ScriptLaunch, value: &str) -> (Output, bool) {
    let thread = std::thread::current();
    let directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(thread.name().unwrap());
    std::fs::create_dir_all(&directory).unwrap();
    let mut command = Command::new(launch.program);
    command.args(launch.args).current_dir(&directory).envs([0, 1].map(|number| (script::variable(number), value)));
    let output = command.output().unwrap();
    let has_run = directory.join("ran").exists();
    std::fs::remove_dir_all(directory).unwrap();
    (output, has_run)
}

/// Whether the value runs, if the script loads and the guard lets the value through.
fn runs_despite_guard(text: &str, value: &str) -> bool {
    let Ok(script) = parse(text, None) else { return false };
    let names = [0, 1].map(script::variable);
    script.guard.check(&[(&names[0], value), (&names[1], value)]).is_ok() && run(script.launch(), value).1
}

/// Each place with a ref in it, and with a variable that holds the ref.
fn evaluating_scripts() -> impl Iterator<Item = String> {
    let forms = |place: &'static str| {
        let through = ["\"$x\"", "$x"].map(|variable| format!("x={{{{v}}}}; {}", place.replace('@', variable)));
        through.into_iter().chain([place.replace('@', "{{v}}")])
    };
    EVALUATED.into_iter().flat_map(forms).chain(OPTIONS.map(String::from))
}

const PAYLOADS: [&str; 7] = [
    "a[$(touch ran)]",
    "a[`touch ran`]",
    "$(touch ran)",
    "($(touch ran))",
    "-va[$(touch ran)]",
    "-v a[$(>ran)]",
    "-v a[$(>ran)] -o z",
];

#[test]
fn what_bash_would_run_is_refused() {
    for place in EVALUATED.into_iter().chain(OPTIONS) {
        // Older versions take no quotes in some of these places.
        let runs_unguarded = ["\"$LOOP_REF_0\"", "$LOOP_REF_0"].into_iter().any(|variable| {
            let args = vec!["-c".into(), place.replace('@', variable).replace("{{v}}", variable)];
            let launch = ScriptLaunch { program: "bash".into(), args, ..Default::default() };
            PAYLOADS.iter().any(|value| run(launch.clone(), value).1)
        });
        assert!(runs_unguarded, "nothing runs in {place}");
    }
    for text in evaluating_scripts() {
        PAYLOADS.iter().for_each(|value| assert!(!runs_despite_guard(&text, value), "{value} ran in {text}"));
    }
}

#[test]
fn the_guard_lets_ordinary_values_through() {
    let code = "if (a[0] && b[\"]\"]) { return `${c}` } - see [x](y), $(date)";
    for (text, value) in [
        ("n={{v}}; [[ $n -gt 0 ]]", " -12\n"),
        ("n={{v}}; echo $((16#$n))", "ff"),
        ("n={{v}}; n=${n%px}; echo $((n + 1))", "12px"),
        ("s={{v}}; echo $((${#s} + 1))", code),
        ("declare -A m; k={{v}}; m[$k]=1", "key"),
        ("i=0; i=$((i + 1)); [[ $i -lt 3 ]]; printf %s {{v}}", PAYLOADS[0]),
        ("n=$(ls | wc -l); echo $((n + 1)) {{v}}", code),
        ("x={{v}}; [ \"$x\" = y ] || [ $? = 1 ]; read -p {{v}} y", PAYLOADS[5]),
    ] {
        assert_eq!(parse(text, None).unwrap().guard.check(&[("LOOP_REF_0", value)]), Ok(()), "{text}");
    }
}

/// Pieces that bash takes as one stage of a pipeline. Each passes its input on, and has a `|` that is no pipe.
const STAGES: [&str; 16] = [
    "cat",
    "tr '|' \"|\"",
    "tr \\| \\| 2>|/dev/null",
    "case a in (b|c) ;; d | a) cat;; esac",
    "{ [[ a =~ a|b || -z a ]] && cat; }",
    "( : $((1 | 2)); ((1|2)); cat )",
    "if :|:; then cat; elif :; then :; else :; fi",
    "for ((i = 0; i < (1|0); i++)); do cat; done",
    "for x in a; do cat # a | b\ndone",
    "while read -r x; do echo \"$x\" | cat || exit; done 2>&1",
    "x=${y:-a|b}$'\\'|' cat",
    "cat - <(:|:)",
    "cat \\\n -",
    "{ f() { cat | cat; }; a=('|' b); f; }",
    "{ : <<E\na | b $(:|:) `:|:`\nE\ncat\n}",
    "x=\"$(:|:)`:|:`\" cat >/dev/stdout",
];

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_value_stays_text(value in r#"(\$\(touch ran\)|`touch ran`|a\[\$\(touch ran\)\]|; ?touch ran|\nEND\n|\$HOME|[-'"\\ \t\n*?$!#&|<>(){}a日%])*"#) {
        let everywhere = PLACES.iter().flat_map(|place| {
            let script = parse(place, None).unwrap();
            [script.launch(), script.fallback().unwrap(), parse(place, Some("sh")).unwrap().launch()].map(|it| (place, it))
        });
        let on_bash = BASH_PLACES.iter().map(|place| (place, parse(place, Some("bash")).unwrap().launch()));
        for (place, launch) in everywhere.chain(on_bash) {
            let program = launch.program.clone();
            let (output, has_run) = run(launch, &value);
            let printed = String::from_utf8(output.stdout).unwrap();
            prop_assert_eq!(printed.trim_end_matches('\n'), format!("<{value}>"), "{} in {}", place, program);
            prop_assert!(!has_run && output.status.success());
        }
    }

    #[test]
    fn no_value_gets_past_the_guard(
        value in r#"(-v ?|\(|1\+|a=)?(a|b\[0\]\+a)?\[?(b\[0\]|"\]"|'\]'|\\\]|['" \]])?(\$\(>ran\)|`>ran`|\$\{x:-\$\(>ran\)\})['"]?\]?\)?"#,
    ) {
        for text in evaluating_scripts() {
            prop_assert!(!runs_despite_guard(&text, &value), "{}", text);
        }
    }

    #[test]
    fn a_pipeline_fails_for_any_stage_but_one_that_was_cut_off(
        stages in prop::collection::vec((prop::sample::select(&STAGES[..]), prop::sample::select(&[" | ", "|", " |\n", " | # a|b\n"][..])), 1..4),
        (before, after) in prop::sample::select(&[("", ""), ("time ", " && :"), ("f() { ", "; }; f"), ("x=$(", "); echo $x"), ("if ", "; then :; else exit 3; fi")][..]),
    ) {
        let middle: String = stages.iter().flat_map(|(stage, pipe)| [*pipe, *stage]).collect();
        for (first, code) in [("yes", 0), ("(echo y; exit 3)", 3)] {
            let text = format!("{before}{first}{middle} | head -1{after}");
            let (output, _) = run(parse(&text, None).unwrap().launch(), "");
            prop_assert_eq!(output.status.code(), Some(code), "{}\n{:?}", text, output);
            prop_assert!(code != 0 || output.stdout == b"y\n", "{}", text);
        }
    }
}

#[test]
fn deep_nesting_is_no_crash() {
    for open in ["$(", "( ", "{ ", "${a:-", "\"$(", "$((", "a=(", "if ", "f() ", "<(", "a[$[", "cat <<E\n$("] {
        let problem = parse(&format!("{} {{{{v}}}}", open.repeat(50_000)), None).err().unwrap_or_default();
        assert!(problem.starts_with("has {{v}} "), "{open}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_panics_a_reader(
        text in r#"(\{\{v\}\}|<<|not | and |==|case | in |esac|for |do |done|if |declare |\[\[ |/dev/stdout|[-'"\\ \n$`#(){}\[\]<>|&;=:.1a日!])*"#,
        line in 0..4,
    ) {
        if let Ok(script) = parse(&text, None) {
            let code = script.launch().args.concat();
            prop_assert!(!code.contains('\0') && code.matches("LOOP_REF_").count() == text.matches("{{v}}").count() || text.contains("{{'"));
            script.locate(&format!("52\n1\n{line}\n1\n0\n:\n\n"));
        }
        if let Ok(condition) = Condition::parse(&text, Default::default(), "") {
            prop_assert_eq!(condition.text, text);
        }
    }
}
