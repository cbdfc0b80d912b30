//! Cooperative groups, as thread arithmetic and barriers. A group is known by its type.

use super::scope::QualifiedName;
use super::{CLowerer, build, library};
use crate::ir::ThreadVar::{BlockDim, BlockIdx, GridDim, ThreadIdx};
use crate::ir::{BinaryOp, Expr, ExprKind, StmtKind, Target, ThreadVar, Type};
use crate::source::Span;

#[derive(Clone, Copy)]
enum Group {
    Grid,
    Block,
    Tile(i64),
}

pub fn tile(size: i64) -> Type {
    library::named_record(&format!("thread_block_tile<{size}>"))
}

pub fn tile_size(ty: &Type) -> Option<i64> {
    ty.as_record()?.name.strip_prefix("thread_block_tile<")?.strip_suffix('>')?.parse().ok()
}

fn group_of(ty: &Type) -> Option<Group> {
    match ty.as_record()?.name.as_str() {
        "grid_group" => Some(Group::Grid),
        "thread_block" => Some(Group::Block),
        _ => tile_size(ty).map(Group::Tile),
    }
}

/// Whether the value is a group, which needs no variable.
pub fn is_stateless(value: &Expr) -> bool {
    group_of(&value.ty).is_some() && matches!(value.kind, ExprKind::Aggregate(_))
}

/// `x + y * width + z * width * height`.
fn rank(index: ThreadVar, extent: ThreadVar, span: Span) -> Expr {
    let [x, y, z] = [0, 1, 2].map(|axis| library::thread(index, axis, span));
    let scaled =
        |axis, inner| build::binary(BinaryOp::Mul, library::thread(extent, axis, span), inner);
    build::binary(BinaryOp::Add, x, scaled(0, build::binary(BinaryOp::Add, y, scaled(1, z))))
}

fn count(extent: ThreadVar, span: Span) -> Expr {
    let [x, y, z] = [0, 1, 2].map(|axis| library::thread(extent, axis, span));
    build::binary(BinaryOp::Mul, build::binary(BinaryOp::Mul, x, y), z)
}

pub fn method(
    lowerer: &mut CLowerer,
    object: &Expr,
    name: &str,
    args: &[Expr],
    span: Span,
) -> Option<Expr> {
    use BinaryOp::{Add, Div, Mul, Rem};
    let (in_block, per_block) = (|| rank(ThreadIdx, BlockDim, span), || count(BlockDim, span));
    let int = |value| Expr::int(value, span);
    let from = lowerer.file;
    let call = |name: &str, args: Vec<Expr>| {
        let types: Vec<_> = args.iter().map(|arg| arg.ty.clone()).collect();
        let call = build::call(name, None, Target::External { from, interface: None }, args, span);
        build::call_value(call, library::result_type(name, &types, true), span)
    };
    // Tiles are aligned parts of a warp, so a tile's exchanges are a warp's with a width.
    let mask = || call("__activemask", Vec::new());
    Some(match (group_of(&object.ty)?, name) {
        (Group::Block, "sync") => call("__syncthreads", Vec::new()),
        (Group::Block, "thread_rank") => in_block(),
        (Group::Block, "size" | "num_threads") => per_block(),
        (Group::Block, "thread_index") => library::thread_triple(ThreadIdx, span),
        (Group::Block, "group_index") | (Group::Grid, "block_index") => {
            library::thread_triple(BlockIdx, span)
        }
        (Group::Block, "group_dim" | "dim_threads") => library::thread_triple(BlockDim, span),
        (Group::Grid, "sync") => {
            lowerer.emit(StmtKind::Evaluate(call("__syncthreads", Vec::new())), span);
            call("grid_sync", Vec::new())
        }
        (Group::Grid, "thread_rank") => build::binary(
            Add,
            build::binary(Mul, rank(BlockIdx, GridDim, span), per_block()),
            in_block(),
        ),
        (Group::Grid, "size" | "num_threads") => {
            build::binary(Mul, count(GridDim, span), per_block())
        }
        (Group::Grid, "block_rank") => rank(BlockIdx, GridDim, span),
        (Group::Grid, "num_blocks") => count(GridDim, span),
        (Group::Tile(size), "thread_rank") => build::binary(Rem, in_block(), int(size)),
        (Group::Tile(size), "size" | "num_threads") => int(size),
        (Group::Tile(size), "meta_group_rank") => build::binary(Div, in_block(), int(size)),
        (Group::Tile(size), "meta_group_size") => build::binary(Div, per_block(), int(size)),
        (Group::Tile(..=32), "sync") => call("__syncwarp", Vec::new()),
        (Group::Tile(size @ ..=32), "shfl" | "shfl_up" | "shfl_down" | "shfl_xor") => {
            call(&format!("__{name}_sync"), [&[mask()], args, &[int(size)]].concat())
        }
        (Group::Tile(32), "any" | "all" | "ballot") => {
            call(&format!("__{name}_sync"), [&[mask()], args].concat())
        }
        _ => return None,
    })
}

impl<'a> CLowerer<'a> {
    pub(super) fn group_function(
        &mut self,
        path: &QualifiedName<'a>,
        args: &[Expr],
        span: Span,
    ) -> Option<Expr> {
        let ty = match (path.name.as_str(), args) {
            ("this_thread_block", _) => library::named_type("thread_block")?,
            ("this_grid", []) => library::named_type("grid_group")?,
            ("tiled_partition", [parent]) if matches!(group_of(&parent.ty)?, Group::Block) => {
                match self.template_arguments(path.arguments)[..] {
                    [super::template::TemplateArgument::Value(size @ 1..)] => tile(size),
                    _ => return None,
                }
            }
            ("sync" | "synchronize" | "thread_rank", [group]) => {
                return method(
                    self,
                    group,
                    if path.name == "thread_rank" { "thread_rank" } else { "sync" },
                    &[],
                    span,
                );
            }
            ("reduce", [group, value, operation]) => {
                return self.tile_reduction(group, value, operation, span);
            }
            _ => return None,
        };
        Some(Expr::new(ExprKind::Aggregate(Vec::new()), ty, span))
    }

    /// `reduce(tile, value, plus<T>())`, as the exchanges that it makes.
    fn tile_reduction(
        &mut self,
        group: &Expr,
        value: &Expr,
        operation: &Expr,
        span: Span,
    ) -> Option<Expr> {
        let size = tile_size(&group.ty).filter(|size| (1..=32).contains(size))?;
        let extreme = match operation.ty.as_record()?.name.as_str() {
            "plus" => None,
            "greater" => Some("max"),
            "less" => Some("min"),
            _ => return None,
        };
        let result = self.save(value.clone());
        for distance in (0..size.ilog2()).map(|bit| Expr::int(1 << bit, span)) {
            let other = method(self, group, "shfl_xor", &[result.clone(), distance], span)?;
            let combined = match extreme {
                Some(name) => {
                    let target = Target::External { from: self.file, interface: None };
                    build::call_value(
                        build::call(name, None, target, vec![result.clone(), other], span),
                        result.ty.clone(),
                        span,
                    )
                }
                None => build::binary(BinaryOp::Add, result.clone(), other),
            };
            self.assign(result.clone(), combined);
        }
        Some(result)
    }
}
