//! Number fields. A literal is read when the file loads and a ref when the step runs, both by [`Unit::read`].

use crate::limits;
use crate::syntax::scalar::decimal;
use crate::syntax::template::Template;

#[derive(Debug)]
pub enum Quantity {
    Fixed(f64),
    Templated(Box<Template>),
}

impl Default for Quantity {
    fn default() -> Self {
        Self::Fixed(0.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A whole number from 0.
    Count,
    /// A whole number from 1.
    Positive,
    Concurrency,
    /// The same, for a run that is spread over many machines.
    DistributedConcurrency,
    /// Milliseconds, or a number with `ms`, `s`, `m`, `h` or `d`.
    Duration,
}

impl Unit {
    pub fn widened_if(self, is_distributed: bool) -> Self {
        if is_distributed && self == Self::Concurrency { Self::DistributedConcurrency } else { self }
    }

    /// The error completes the sentence `"retries" …`.
    pub fn read(self, text: &str) -> Result<f64, String> {
        let trimmed = text.trim();
        let whole = |range: std::ops::RangeInclusive<u32>| trimmed.parse().ok().filter(|n| range.contains(n));
        let (number, wanted) = match self {
            Self::Count => (whole(0..=u32::MAX).map(f64::from), "a whole number".into()),
            Self::Positive => (whole(1..=u32::MAX).map(f64::from), "a whole number from 1".into()),
            Self::Concurrency | Self::DistributedConcurrency => {
                let most =
                    if self == Self::Concurrency { limits::CONCURRENCY } else { limits::DISTRIBUTED_CONCURRENCY };
                (whole(1..=most).map(f64::from), format!("a whole number from 1 to {most}"))
            }
            Self::Duration => (duration(trimmed), "milliseconds, or a duration such as 30s, 5m, 2h or 1d".into()),
        };
        number.ok_or_else(|| format!("must be {wanted}, not \"{}\"", text.chars().take(40).collect::<String>()))
    }
}

fn duration(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let scale = match &text[number.len()..] {
        "" | "ms" => 1.0,
        "s" => 1e3,
        "m" => 60e3,
        "h" => 3_600e3,
        "d" => 86_400e3,
        _ => return None,
    };
    decimal(number.trim_end()).map(|n| n * scale).filter(|ms| ms.is_finite() && *ms >= 0.0)
}
