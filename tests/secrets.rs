//! What counts as a secret.

use loop_core::secret::{by_name, labelled, shapes};

const RANDOM: &str = "9f8a7B6c5D4e3F2a1b0C";

fn found(text: &str) -> Vec<&str> {
    shapes(text).into_iter().map(|span| span.text(text)).collect()
}

/// In parts, so that no scanner takes this file for a leak.
fn key() -> String {
    ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3"].concat()
}

#[test]
fn a_name_says_that_a_value_is_a_secret() {
    let sure = "token API_TOKEN apiKey X-Api-Key PGPASSWORD db.password clientSecret AWS_SECRET_ACCESS_KEY TOKEN_2 \
                npm_config__authToken Authorization PRIVATE_KEY APIToken";
    for name in sure.split(' ') {
        assert_eq!(by_name(name, "correct horse"), Some("correct horse"), "{name}");
        assert_eq!(by_name(name, "hunter2"), None, "{name}");
    }
    for name in ["STRIPE_KEY", "x-key", "API_TOKEN_PROD", "SECRET_KEY_BASE", "DB_PASS", "MYSQL_PWD", "GH_PAT", "auth"] {
        assert_eq!(by_name(name, RANDOM), Some(RANDOM), "{name}");
        assert_eq!(by_name(name, "required"), None, "{name}");
        assert_eq!(by_name(name, "Looks good after 2 rounds"), None, "{name}");
    }
    assert_eq!(by_name("Authorization", &format!("Bearer {RANDOM}\n")), Some(RANDOM));
    assert_eq!(by_name("AWS_SECRET_ACCESS_KEY", "/K7MDENG/bPxRfiCY9"), Some("/K7MDENG/bPxRfiCY9"));
    for value in ["correct.horse.cat", "12.03.1987!", "K7MDENG/bPxRfiCY9a2.x", "https://hooks.example/T0/b1.json"] {
        assert_eq!(by_name("password", value), Some(value));
    }
}

#[test]
fn some_names_and_values_only_look_secret() {
    let names = "PWD OLDPWD SSH_AUTH_SOCK MAX_TOKENS max_token KEYBOARD author GIT_AUTHOR_NAME API_TOKEN_FILE TOKEN_URL \
                 SECRET_NAME PUBLIC_KEY cacheKey monkey bypass tokenizer secretary PATH XAUTHORITY é";
    for name in names.split(' ') {
        assert_eq!(by_name(name, RANDOM), None, "{name}");
    }
    for (name, value) in [
        ("tokenBudget", "1000000000000000000"),
        ("key", "PROJ-1234"),
        ("key", "reports/2024-01-15.json"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/account.json"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "project-1a2b3c4d5e6f.json"),
        ("auth", "src/auth/login.ts"),
        ("pat", "*.test.ts"),
        ("next-auth", "^5.0.0-beta.25"),
        ("jsonwebtoken", "9.0.2-rc.1"),
        ("PRIVATE_KEY", "~/.ssh/id_ed25519"),
        ("Authorization", "Bearer ${TRACKER_TOKEN}"),
        ("token", "{{other_token}}"),
    ] {
        assert_eq!(by_name(name, value), None, "{name}");
    }
}

#[test]
fn a_key_is_found_after_an_escape_but_not_inside_a_word() {
    let key = key();
    for before in ["", "é ", "token=", "\\n", "%20", "\x1b[31m", "\x1b[1;31m", "https://x-access-token:"] {
        assert_eq!(found(&format!("{before}{key}@github.com")), [key.as_str()], "{before}");
    }
    let plain = "sk-1234-fix-the-login-page npm_package_dependencies_base64_js ASIA-PACIFIC-2024-REPORT";
    assert_eq!(found(&format!("x{key} {plain} AKIAIOSFODNN7EXAMPLE")), [""; 0]);
    let jwt = ["eyJhbGciOiJIUzI1NiJ9", "eyJzdWIiOiIxIn0", "c2lnbmF0dXJl"].join(".");
    assert_eq!(found(&format!("Bearer {jwt}.")), [jwt.as_str()]);
}

#[test]
fn a_url_gives_up_only_its_password() {
    assert_eq!(found("postgres://app:p@ss:é@db:5432/x redis://:pw@cache"), ["p@ss:é", "pw"]);
    let none = "http://host:8080/a@b ssh://git@host:22 https://u:${PASS}@h https://u:[secret]@h http://h:80,me@x.org";
    assert_eq!(found(none), [""; 0]);
}

#[test]
fn a_private_key_is_found_whole_cut_or_escaped() {
    let (begin, line) = (format!("-----BEGIN RSA PRIVATE {}-----", "KEY"), "MIIE".repeat(16));
    for gap in ["\n", "\r\n    ", "\\n", "\\\\n", " "] {
        let body = format!("{gap}{line}{gap}{line}{gap}AQ==");
        assert_eq!(found(&format!("{begin}{body}{gap}-----END RSA PRIVATE KEY-----\nnext")), [body.as_str()]);
    }
    assert_eq!(found(&format!("{begin}\n{line}\nand so on")), [format!("\n{line}")]);
    assert_eq!(found(&format!("It starts with {begin} and goes on")), [""; 0]);
}

#[test]
fn a_secret_is_found_after_its_name_but_code_is_not() {
    let after_name = |text: &str| labelled(text).iter().map(|span| span.text(text).to_owned()).collect::<Vec<_>>();
    for text in [
        "+ API_TOKEN=hunter2-é!",
        "é export DB_PASSWORD='hunter2-é!'",
        "https://example.com/?a=b&access_token=hunter2-é!&c=d",
        "curl -H 'Authorization: Bearer hunter2-é!' --token=",
        r#"{"id": "12345678", "clientSecret": "hunter2-é!"}"#,
        r#""{\"password\":\"hunter2-é!\"}""#,
    ] {
        assert_eq!(after_name(text), ["hunter2-é!"], "{text}");
    }
    assert_eq!(after_name(&format!("> X-Api-Key: {RANDOM}\r\n")), [RANDOM]);
    let code = "secret: Uint8Array, token=parse_v2_text(a) token=$TOKEN_12345 password=password max_tokens=100000000 \
                token == other_token2 TOKEN_FILE=token123.txt token=[secret]";
    assert_eq!(after_name(code), [""; 0]);
}
