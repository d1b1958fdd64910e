//! V8 runs `memory.copy` as a call out to C, which costs far more than the few bytes of a struct or a word that Rust
//! mostly moves with it. This gives short copies to small functions of loads and stores.

use std::collections::BTreeMap;

use anyhow::Result;
use walrus::ir::{BinaryOp, Call, Const, ExtendedLoad, Instr, InstrSeq, LoadKind, MemArg, StoreKind, Value};
use walrus::ir::{VisitorMut, dfs_pre_order_mut};
use walrus::{FunctionBuilder, FunctionId, InstrSeqBuilder, LocalId, MemoryId, Module, ValType};

/// The lengths that get a function of their own, where the length is a constant.
const FIXED: std::ops::RangeInclusive<i32> = 8..=192;

pub fn shorten(module: &mut Module) -> Result<()> {
    let memory = module.get_memory_id()?;
    let callers: Vec<_> = module.funcs.iter_local().map(|(id, _)| id).collect();
    // wasm-opt drops those that nothing calls.
    let fixed = FIXED.map(|length| (length, fixed(module, memory, length as u64))).collect();
    let mut calls = Calls { fixed, any: any(module, memory) };
    for id in callers {
        let function = module.funcs.get_mut(id).kind.unwrap_local_mut();
        dfs_pre_order_mut(&mut calls, function, function.entry_block());
    }
    Ok(())
}

struct Calls {
    fixed: BTreeMap<i32, FunctionId>,
    any: FunctionId,
}

impl VisitorMut for Calls {
    fn start_instr_seq_mut(&mut self, sequence: &mut InstrSeq) {
        for (instr, place) in std::mem::take(&mut sequence.instrs) {
            let func = match (&instr, sequence.instrs.last()) {
                (Instr::MemoryCopy(_), Some((Instr::Const(Const { value: Value::I32(length) }), _))) => {
                    self.fixed.get(length).copied().inspect(|_| drop(sequence.instrs.pop()))
                }
                (Instr::MemoryCopy(_), _) => Some(self.any),
                _ => None,
            };
            sequence.instrs.push((func.map_or(instr, |func| Call { func }.into()), place));
        }
    }
}

fn fixed(module: &mut Module, memory: MemoryId, length: u64) -> FunctionId {
    let [to, from] = [(); 2].map(|()| module.locals.add(ValType::I32));
    let mut function = FunctionBuilder::new(&mut module.types, &[ValType::I32; 2], &[]);
    let words: Vec<_> = (0..length).step_by(8).map(|offset| (to, from, offset.min(length - 8))).collect();
    copy(&mut function.func_body(), memory, 8, &words);
    function.finish(vec![to, from], &mut module.funcs)
}

/// Up to 32 bytes go as a piece from each end, which may overlap.
fn any(module: &mut Module, memory: MemoryId) -> FunctionId {
    let [to, from, length, to_tail, from_tail] = [(); 5].map(|()| module.locals.add(ValType::I32));
    let mut function = FunctionBuilder::new(&mut module.types, &[ValType::I32; 3], &[]);
    let mut body = function.func_body();
    let mut from_length = |least: i32, then: &dyn Fn(&mut InstrSeqBuilder)| {
        let branch = |body: &mut InstrSeqBuilder| {
            then(body);
            body.return_();
        };
        body.local_get(length).i32_const(least).binop(BinaryOp::I32GeU).if_else(None, branch, |_| {});
    };
    from_length(33, &|body| {
        body.local_get(to).local_get(from).local_get(length).memory_copy(memory, memory);
    });
    for piece in [16, 8, 4, 2, 1] {
        from_length(piece, &|body| {
            for (head, tail) in [(to, to_tail), (from, from_tail)] {
                body.local_get(head).local_get(length).binop(BinaryOp::I32Add);
                body.i32_const(piece).binop(BinaryOp::I32Sub).local_set(tail);
            }
            let ends = |offset| [(to, from, offset), (to_tail, from_tail, offset)];
            copy(body, memory, piece.min(8), &(0..piece as u64).step_by(8).flat_map(ends).collect::<Vec<_>>());
        });
    }
    function.finish(vec![to, from, length], &mut module.funcs)
}

/// Loads every word before it stores any, as the source and the destination may overlap.
fn copy(body: &mut InstrSeqBuilder, memory: MemoryId, width: i32, words: &[(LocalId, LocalId, u64)]) {
    let (kind, atomic) = (ExtendedLoad::ZeroExtend, false);
    let (load, store) = match width {
        1 => (LoadKind::I32_8 { kind }, StoreKind::I32_8 { atomic }),
        2 => (LoadKind::I32_16 { kind }, StoreKind::I32_16 { atomic }),
        4 => (LoadKind::I32 { atomic }, StoreKind::I32 { atomic }),
        _ => (LoadKind::I64 { atomic }, StoreKind::I64 { atomic }),
    };
    for &(to, from, offset) in words {
        body.local_get(to).local_get(from).load(memory, load, MemArg { align: 1, offset });
    }
    for &(_, _, offset) in words.iter().rev() {
        body.store(memory, store, MemArg { align: 1, offset });
    }
}
