use loop_core::Json;
use loop_core::plan::tools::{Lookup, Place, allow, covers, narrow};

fn list(rules: &[&str]) -> Vec<String> {
    rules.iter().map(|&rule| rule.into()).collect()
}

fn allows(rules: &[&str], tool: &str, field: &str, value: &str) -> bool {
    let look_up = |path: &str| match path {
        "/" | "/repo" | "/repo/src" | "/home" | "/private/tmp" => Lookup::Found(path.into()),
        "/repo/.." => Lookup::Found("/".into()),
        "/repo/src/out" => Lookup::Found("/etc".into()),
        "/tmp" => Lookup::Found("/private/tmp".into()),
        "/repo/src/dangling" => Lookup::Unknown,
        _ => Lookup::Absent,
    };
    let place = Place { cwd: "/repo".into(), home: "/home".into(), look_up: Box::new(look_up) };
    allow(&list(rules), tool, &Json::from_iter([(field, value)]), &place)
}

#[track_caller]
fn check(rules: &[&str], (tool, field): (&str, &str), allowed: &[&str], denied: &[&str]) {
    for value in allowed {
        assert!(allows(rules, tool, field, value), "{rules:?} should allow {value:?}");
    }
    for value in denied {
        assert!(!allows(rules, tool, field, value), "{rules:?} should deny {value:?}");
    }
}

const BASH: (&str, &str) = ("Bash", "command");
const READ: (&str, &str) = ("Read", "file_path");

#[test]
fn every_command_in_a_line_must_fit() {
    check(
        &["Bash(npm test:*)", "Bash(tail *)", "Bash(make && make install)"],
        BASH,
        &[
            "npm test",
            "npm test -- 'a && $(b)' \"c;d\" e\\;f $HOME a#b",
            "npm test 2>&1 | tail -5",
            "npm test >/dev/null && npm test",
            "make && make install",
        ],
        &[
            "",
            "ls",
            "make",
            "npm testx",
            "X=1 npm test",
            "npm test && touch x",
            "npm test & touch x",
            "npm test\ntouch x",
            "npm test | sh",
            "npm test $(touch x)",
            "npm test \"`touch x`\"",
            "npm test \"$\\\n(touch x)\"",
            "npm test ${x:=y}",
            "npm test <(touch x)",
            "npm test > x",
            "npm test >/dev/null.txt",
            "npm test &> x",
            "npm test # '\ntouch x\n# '",
            "npm test $'\\''; touch x #'",
            "npm test 'open",
        ],
    );
}

#[test]
fn paths_are_matched_where_they_lead() {
    let denied = ["a", "srcs/a", "src/../a", "src/.. ", "src/out/passwd", "src/dangling", "/src/a", "~/src/a"];
    for rule in ["Read(./src/**)", "Read(src)", "Read(/src/)"] {
        check(&[rule], READ, &["src/a", "/repo/src/new/a"], &denied);
    }
    check(&["Read(*.md)"], READ, &["a.md", "src/a.md"], &["a.rs", "/a.md"]);
    check(&["Read(src/*)"], READ, &["src/a"], &["src/a/b"]);
    check(&["Read(~/a)", "Read(//tmp/**)", "Read(../b/**)"], READ, &["/home/a", "/private/tmp/a", "/b/c"], &["a"]);
    check(&["Grep(src/**)", "Grep(docs/*)"], ("Grep", "path"), &["src", "src/a"], &["", ".", "docs", "docs/a"]);
    check(&["Edit(src/**)"], ("Write", "file_path"), &[], &["src/a"]);
    check(&["Glob(.)"], ("Glob", "pattern"), &["**/*.rs"], &["../*", "/etc/*"]);
}

#[test]
fn domains_and_subagents_are_matched_whole() {
    check(
        &["WebFetch(domain:example.com)", "WebFetch(domain:*.example.org)"],
        ("WebFetch", "url"),
        &["https://example.com", "http://EXAMPLE.com:8080/a@b", "https://a.example.org/"],
        &[
            "https://a.example.com",
            "https://example.com.test",
            "https://example.com:1@other.test",
            "https://other.test\\.example.org",
            "https://other.test?.example.org",
            "file://example.com",
        ],
    );
    check(&["Task(Explore)"], ("Agent", "subagent_type"), &["Explore"], &["", "general-purpose"]);
}

#[test]
fn a_rule_covers_only_narrower_rules() {
    for (wide, narrow) in [
        ("Bash", "Bash(ls)"),
        ("Bash(npm:*)", "Bash(npm test:*)"),
        ("Bash(npm *)", "Bash(npm)"),
        ("Read(./src/**)", "Read(src/a/*.rs)"),
        ("WebFetch(domain:*.example.com)", "WebFetch(domain:a.example.com)"),
        ("Task", "Agent(Explore)"),
        ("mcp__a", "mcp__a__echo"),
        ("mcp__a__*", "mcp__a__get_*"),
    ] {
        assert!(covers(wide, narrow) && !covers(narrow, wide), "{wide} and {narrow}");
    }
    for (one, other) in [
        ("Bash", "Bash(a),Write,Bash(b)"),
        ("Bash(npm:*)", "Bash(npm test && rm x)"),
        ("Bash(npm:*)", "Bash(npm*)"),
        ("Read(src/**)", "Read(src/../a)"),
        ("Read(src/*)", "Read(src/**)"),
        ("Read(**)", "Read(//etc/**)"),
        ("mcp", "mcp__a"),
        ("mcp__a", "mcp__ab"),
        ("mcp__a__b", "mcp__a__b__c"),
    ] {
        assert!(!covers(one, other), "{one} and {other}");
    }
}

#[test]
fn narrowing_never_allows_a_call_that_either_list_denies() {
    let commands = ["*", "a", "a:*", "a *", "a*", "a b", "a b:*", "* b", "a * c", "a; b", "a > b", "b:*", "a; *"];
    let lines = ["a", "b", "ab", "a b", "a b c", "a x c", "x b", "a; b", "a > b", "a; a", "a b; a"];
    let patterns =
        ["*", "**", ".", "src", "src/*", "src/**", "*.md", "./*.md", "src/*/*", "**/a", "../**", "//**", "~/a"];
    let paths = ["a", "a.md", "src/a", "src/a.md", "src/a/b", "src/out/a", "/etc/a", "/home/a"];
    for ((tool, field), patterns, values) in [(BASH, &commands, &lines[..]), (READ, &patterns, &paths[..])] {
        let rules = patterns.map(|pattern| format!("{tool}({pattern})"));
        for (wanted, ceiling) in rules.iter().flat_map(|wanted| rules.iter().map(move |ceiling| (wanted, ceiling))) {
            let both = narrow(&list(&[wanted]), &list(&[ceiling]));
            let both: Vec<&str> = both.iter().map(String::as_str).collect();
            for value in values.iter().filter(|value| allows(&both, tool, field, value)) {
                let fits = |rule| allows(&[rule], tool, field, value);
                assert!(fits(wanted) && fits(ceiling), "{wanted} under {ceiling} allows {value}");
            }
        }
    }
    assert_eq!(narrow(&list(&["Bash", "Write"]), &list(&["Read", "Bash(ls)"])), ["Bash(ls)"]);
}
