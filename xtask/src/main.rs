//! `xtask INPUT.wasm OUT_DIR` writes the bindings, at the wasm-bindgen version that Cargo.lock pins, and what the
//! package takes from the action table. `xtask FILE.wasm` names an optimised module's functions by their best order.

mod constants;
mod copies;
mod flow_schema;
mod order;
mod schema;
mod trim;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [input, out_dir] => generate(input, out_dir),
        [file] => Ok(std::fs::write(file, order::named_by_place(&std::fs::read(file)?)?)?),
        _ => bail!("usage: xtask INPUT.wasm OUT_DIR, or xtask FILE.wasm"),
    }
}

fn generate(input: &str, out_dir: &str) -> Result<()> {
    let mut module = trim::trimmed(input)?;
    copies::shorten(&mut module)?;
    Bindgen::new()
        .input_module("engine", module)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate(out_dir)?;
    let write = |name: &str, text: String| std::fs::write(format!("{out_dir}/{name}"), text);
    write("constants.ts", constants::constants())?;
    write("loop.schema.json", format!("{:#}\n", schema::schema()))?;
    write("flow-schema.json", format!("{:#}\n", flow_schema::schema()))?;
    Ok(write("fields.md", loop_core::plan::reference::markdown())?)
}
