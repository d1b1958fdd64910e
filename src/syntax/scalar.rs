//! What unquoted text means in YAML, by the rules of js-yaml 4.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Null,
    Bool(bool),
    Number(f64),
    /// See [`timestamp`].
    Date,
    Text,
}

pub fn kind(text: &str) -> Kind {
    if text.len() > "false".len() && text.as_bytes()[0] > b'9' {
        return Kind::Text;
    }
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" => Kind::Bool(true),
        "false" | "False" | "FALSE" => Kind::Bool(false),
        _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => Kind::Text,
        _ => number(text).map(Kind::Number).or_else(|| timestamp(text).map(|_| Kind::Date)).unwrap_or(Kind::Text),
    }
}

fn number(text: &str) -> Option<f64> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let signed = digits.len() < text.len();
    let whole = |radix: u32| {
        let sum = |sum: f64, digit: char| Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?));
        digits[2..].chars().try_fold(0.0, sum).filter(|size| size.is_finite())
    };
    let size = match digits.as_bytes() {
        b".inf" | b".Inf" | b".INF" => f64::INFINITY,
        b".nan" | b".NaN" | b".NAN" if !signed => f64::NAN,
        [b'0', b'b', _, ..] => whole(2)?,
        [b'0', b'o', _, ..] => whole(8)?,
        [b'0', b'x', _, ..] => whole(16)?,
        [first, ..] if first.is_ascii_digit() || (*first == b'.' && !signed) => {
            decimal(digits).filter(|size| size.is_finite())?
        }
        _ => return None,
    };
    Some(if text.starts_with('-') { -size } else { size })
}

/// Reads digits with an optional sign, point and exponent. One that is too large is infinite.
pub fn decimal(text: &str) -> Option<f64> {
    if text.is_empty() || !text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E')) {
        return None;
    }
    text.parse().ok()
}

/// A finite number as JS prints it.
pub fn print_number(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        1e-6..1e21 => number.to_string(),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        _ => format!("{number:e}"),
    }
}

pub struct Timestamp {
    pub year: f64,
    /// From 1.
    pub month: f64,
    /// Since the month began, in UTC.
    pub milliseconds: f64,
}

/// Reads `2024-01-02`, or that with a time such as `T03:04:05.6+01:00`.
pub fn timestamp(text: &str) -> Option<Timestamp> {
    const BLANK: [char; 2] = [' ', '\t'];
    let rest = &mut &*text;
    let (year, month, day) = (digits(rest, "", 4, 4)?, digits(rest, "-", 1, 2)?, digits(rest, "-", 1, 2)?);
    let mut milliseconds = (day - 1.0) * 86_400e3;
    if rest.is_empty() {
        return (text.len() == 10).then_some(Timestamp { year, month, milliseconds });
    }
    *rest = rest.strip_prefix(['T', 't']).unwrap_or_else(|| rest.trim_start_matches(BLANK));
    milliseconds +=
        digits(rest, "", 1, 2)? * 3_600e3 + digits(rest, ":", 2, 2)? * 60e3 + digits(rest, ":", 2, 2)? * 1e3;
    if let Some(fraction) = rest.strip_prefix('.') {
        *rest = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
        let places = fraction[..fraction.len() - rest.len()].bytes().zip([100.0, 10.0, 1.0]);
        milliseconds += places.map(|(digit, worth)| f64::from(digit - b'0') * worth).sum::<f64>();
    }
    *rest = rest.trim_start_matches(BLANK);
    if !matches!(*rest, "" | "Z") {
        let (sign, direction) = if rest.starts_with('-') { ("-", 1.0) } else { ("+", -1.0) };
        let minutes = digits(rest, sign, 1, 2)? * 60.0 + digits(rest, ":", 2, 2).unwrap_or(0.0);
        milliseconds += rest.is_empty().then_some(direction * minutes * 60e3)?;
    }
    Some(Timestamp { year, month, milliseconds })
}

/// Takes `prefix` and a run of digits off the front of `rest`.
fn digits(rest: &mut &str, prefix: &str, fewest: usize, most: usize) -> Option<f64> {
    let text = rest.strip_prefix(prefix)?;
    let count = Some(text.bytes().take_while(u8::is_ascii_digit).count()).filter(|n| (fewest..=most).contains(n))?;
    *rest = &text[count..];
    text[..count].parse::<u32>().ok().map(f64::from)
}
