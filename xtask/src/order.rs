//! Puts functions that look alike side by side, as gzip finds only the repeats that lie within 32 KB.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use walrus::ModuleConfig;
use wasmparser::{Parser, Payload};

/// The length of the runs of bytes by which functions are compared.
const GRAM: usize = 6;
/// How many bytes of placed functions the next is compared with.
const WINDOW: usize = 8000;

/// Names each function by its place, for wasm-opt's `--reorder-functions-by-name`.
pub fn named_by_place(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut bodies = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            bodies.push(body.as_bytes());
        }
    }
    let mut module = ModuleConfig::new().generate_producers_section(false).parse(wasm)?;
    let ids: Vec<_> = module.funcs.iter_local().map(|(id, _)| id).collect();
    for (place, index) in order(&bodies).into_iter().enumerate() {
        module.funcs.get_mut(ids[index]).name = Some(format!("f{place:06}"));
    }
    Ok(module.emit_wasm())
}

/// Takes, again and again, the function that shares most with those just taken. A rare gram counts for more.
fn order(bodies: &[&[u8]]) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let mut holders: Vec<Vec<usize>> = Vec::new();
    let mut grams = vec![Vec::new(); bodies.len()];
    for (index, body) in bodies.iter().enumerate() {
        let mut seen = HashSet::new();
        for gram in body.windows(GRAM).filter(|gram| seen.insert(*gram)) {
            let number = *numbers.entry(gram).or_insert(holders.len());
            holders.resize_with(numbers.len(), Vec::new);
            holders[number].push(index);
            grams[index].push(number);
        }
    }

    let (mut scores, mut in_window) = (vec![0.0_f64; bodies.len()], vec![0; holders.len()]);
    let mut count = |index: usize, change: i32, scores: &mut [f64]| {
        for &gram in &grams[index] {
            let before = in_window[gram];
            in_window[gram] += change;
            if before == 0 || in_window[gram] == 0 {
                let weight = f64::from(change) / (holders[gram].len() as f64).sqrt();
                holders[gram].iter().for_each(|&holder| scores[holder] += weight / (grams[holder].len() + 8) as f64);
            }
        }
    };
    let (mut left, mut placed): (Vec<usize>, _) = ((0..bodies.len()).collect(), Vec::new());
    let (mut oldest, mut bytes) = (0, 0);
    while let Some(best) = (0..left.len()).max_by(|&a, &b| scores[left[a]].total_cmp(&scores[left[b]])) {
        let index = left.swap_remove(best);
        placed.push(index);
        count(index, 1, &mut scores);
        bytes += bodies[index].len();
        while bytes > WINDOW && oldest + 1 < placed.len() {
            count(placed[oldest], -1, &mut scores);
            bytes -= bodies[placed[oldest]].len();
            oldest += 1;
        }
    }
    placed
}
