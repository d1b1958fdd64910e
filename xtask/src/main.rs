//! `xtask INPUT.wasm OUT_DIR` writes the bindings, at the wasm-bindgen version that Cargo.lock pins, and what the
//! package takes from the action table.

mod constants;
mod flow_schema;
mod schema;
mod trim;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir] = args.as_slice() else {
        bail!("usage: xtask INPUT.wasm OUT_DIR");
    };
    Bindgen::new()
        .input_module("engine", trim::trimmed(input)?)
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
