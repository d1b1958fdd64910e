//! Takes out of the compiled module what can have no effect.

use anyhow::{Result, ensure};
use walrus::ir::Value;
use walrus::{ConstExpr, DataKind, FunctionKind, Module, ModuleConfig};

/// Functions that only ever panic. On this target the message goes nowhere, and the panic ends in a trap.
const PANICS: &[&str] = &[
    "core::panicking::",
    "core::cell::panic_already",
    "core::slice::copy_from_slice_impl::len_mismatch_fail",
    "std::thread::local::panic_access_error",
    "alloc::raw_vec::capacity_overflow",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::result::unwrap_failed",
    "core::slice::index::slice_index_fail",
    "core::str::slice_error_fail",
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::handle_error",
];

pub fn trimmed(path: &str) -> Result<Module> {
    let mut module = ModuleConfig::new().generate_producers_section(false).parse_file(path)?;
    // It says that the standard library was built with reference types. See .cargo/config.toml.
    module.customs.remove_raw("target_features");
    trap_at_once(&mut module)?;
    forget_locations(&mut module);
    Ok(module)
}

/// Makes a panic trap before it builds its message, so that wasm-opt drops all the code that would have. This is what
/// `-Cpanic=immediate-abort` does, which stable Rust lacks.
fn trap_at_once(module: &mut Module) -> Result<()> {
    let mut found = false;
    for function in module.funcs.iter_mut() {
        if let (Some(name), FunctionKind::Local(body)) = (&function.name, &mut function.kind)
            && PANICS.iter().any(|panic| format!("{:#}", rustc_demangle::demangle(name)).starts_with(panic))
        {
            let mut body = body.builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
            found = true;
        }
    }
    ensure!(found, "the module has no function in {PANICS:?}");
    Ok(())
}

/// Zeroes each `panic::Location`, which nothing reads any more, and its path, which is one of the build machine's.
/// A location is four words: the address and length of a path that ends in `.rs` and a NUL, a line and a column.
fn forget_locations(module: &mut Module) {
    let Some(id) = module.data.iter().find(|data| data.name.as_deref() == Some(".rodata")).map(|data| data.id()) else {
        return;
    };
    let data = module.data.get_mut(id);
    let DataKind::Active { offset: ConstExpr::Value(Value::I32(base)), .. } = data.kind else { return };
    let bytes = data.value.clone();
    let words: Vec<usize> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word) as usize).collect();
    for (index, &[address, length, _, _]) in words.array_windows().enumerate() {
        let Some(start) = address.checked_sub(base as usize) else { continue };
        let is_path = |path: &[u8]| path.strip_suffix(b".rs\0").is_some_and(|it| it.iter().all(u8::is_ascii_graphic));
        if bytes.get(start..=start + length).is_some_and(is_path) {
            data.value[start..start + length].fill(0);
            data.value[index * 4..][..16].fill(0);
        }
    }
}
