use loop_core::Json;
use loop_core::plan::tools::{Lookup, Place};
use loop_core::worker::project_rules::{ProjectRules, SettingsFile};
use serde_json::json;

fn rules_at(root: &str, within: Option<&str>, deny: &[&str]) -> Result<ProjectRules, String> {
    let text = json!({"permissions": {"deny": deny}}).to_string();
    ProjectRules::of(&[SettingsFile {
        path: "settings.json".into(),
        text,
        roots: vec![root.into()],
        within: within.map(String::from),
    }])
}

#[track_caller]
fn check(deny: &[&str], (tool, field): (&str, &str), denied: &[&str], allowed: &[&str]) {
    let look_up = |path: &str| match path {
        "/" | "/repo" | "/repo/app" | "/home" => Lookup::Found(path.into()),
        "/repo/app/link" => Lookup::Found("/repo/app/.env".into()),
        "/repo/app/dist" => Lookup::Found("/cache".into()),
        "/repo/app/dangling" => Lookup::Unknown,
        _ => Lookup::Absent,
    };
    let place = Place { cwd: "/repo/app".into(), home: "/home".into(), look_up: Box::new(look_up) };
    let project_rules = rules_at("/repo/app", Some("app"), deny).unwrap();
    let denies = |value: &str| project_rules.denial(tool, &Json::from_iter([(field, value)]), &place).is_some();
    for value in denied {
        assert!(denies(value), "{deny:?} should deny {tool} {value:?}");
    }
    for value in allowed {
        assert!(!denies(value), "{deny:?} should not deny {tool} {value:?}");
    }
}

const BASH: (&str, &str) = ("Bash", "command");
const READ: (&str, &str) = ("Read", "file_path");
const WRITE: (&str, &str) = ("Write", "file_path");

#[test]
fn a_command_is_found_anywhere_in_a_line() {
    let denied = [
        "git push",
        "GIT push",
        "true && X=1 git  push origin",
        "echo $(git push)",
        "/usr/bin/git -C . --no-pager push",
        "sh -c 'git \"push\"'",
        "git \\\npush>log",
    ];
    for tool in ["Bash", "Monitor"] {
        check(&["Bash(git push:*)"], (tool, "command"), &denied, &["git status", "git pushed", "git stash push", ""]);
    }
    check(&["Bash(git \u{a0}push:*)"], BASH, &["git push"], &["git pull"]);
    check(&["Shell(npm publish)"], BASH, &["ls; npm publish"], &["npm publish --dry-run"]);
}

#[test]
fn a_pattern_may_span_commands() {
    check(&["Bash(curl * | sh)"], BASH, &["curl a | sh", "cd /tmp && curl a|sh; ls"], &["curl a | wc", "sh a"]);
}

#[test]
fn a_file_is_denied_however_it_is_named() {
    let denied = [".env", "/repo/app/.env", "src/../.env", " .env\n", ".ENV", "link", "dangling"];
    check(&["Read(./.env)"], READ, &denied, &["sub/.env", ".envrc", "/repo/.env"]);
    check(&["Read(.env)"], READ, &[".env", "sub/.env", ".env/a"], &["a.env"]);
    check(&["Read(~/.ssh)"], ("Grep", "path"), &["~/.ssh", "/home/.ssh/id"], &["", "~/notes"]);
    check(&["Edit(dist/**)"], WRITE, &["dist/a/b"], &["distant"]);
    check(&["Write(dist/**)"], ("NotebookEdit", "notebook_path"), &["dist/a.ipynb"], &["a.ipynb"]);
    check(&["Edit(dist/**)"], READ, &[], &["dist/a"]);
}

#[test]
fn a_file_is_denied_in_claudes_own_worktrees() {
    let (denied, allowed) = ("/repo/.claude/worktrees/agent-1/app/.env", "/repo/.claude/worktrees/agent-1/.env");
    check(&["Read(./.env)"], READ, &[denied], &[allowed]);
}

#[test]
fn no_settings_file_can_be_written() {
    check(&[], WRITE, &[".loop/Settings.json", "/other/.loop/./settings.json"], &["settings.json", ".loop/notes"]);
    check(&[], WRITE, &[".loop/runs/a/journal.jsonl", "/main/.git/loop-sdk/sub/.loop/runs/a/x"], &["runs/a"]);
}

#[test]
fn a_site_is_denied_unless_it_is_plainly_another() {
    let denied = ["https://A.example./x", "http://a.example:8080", "https://b.example@a.example", "a.example"];
    check(&["WebFetch(domain:a.example)"], ("WebFetch", "url"), &denied, &["https://b.example/a.example"]);
}

#[test]
fn an_mcp_tool_is_denied_under_claudes_name_for_it_too() {
    for tool in ["mcp__my.db__drop", "mcp__my_db__drop"] {
        check(&["mcp__my.db"], (tool, "a"), &[""], &[]);
        check(&["mcp__my.db__read*", "mcp__my"], (tool, "a"), &[], &[""]);
    }
}

#[test]
fn a_rule_that_could_not_be_kept_is_refused() {
    let refusal = |root, rule| rules_at(root, None, &[rule]).err().unwrap_or_default();
    assert!(refusal("/repo", "mcp__*").contains("in full"));
    assert!(refusal("/a)", "Read(.env)").contains("parentheses"));
    assert!(refusal("/a\\b", "Read(.env)").contains("backslash"));
    assert_eq!([refusal("/a\\b", "Bash(rm:*)"), refusal("/repo", "mcp__a__*")], ["", ""]);
}

#[test]
fn claude_gets_paths_with_their_brackets_escaped() {
    let project_rules = rules_at("/my [app] (2)", None, &["Read(./.env)", "Bash(test [ a ])"]).unwrap();
    assert_eq!(project_rules.for_claude()[..2], ["Read(//my \\[app\\] (2)/.env)", "Bash(test [ a ])"]);
}
