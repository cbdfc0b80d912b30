"""Checks generated projects of one size and of ten times that, and compares what they cost."""

import resource
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import sources
import speed

MOST_GROWTH = 12
ROUNDS = 7

Files = dict[str, str]

FORTRAN_LOOP = """!$acc parallel loop copy(a) copyin(b) private(t)
do i = 2, n
  t(1) = b(i) - b(i - 1)
  if (t(1) > 0) a(i) = a(i) + t(1)
end do
"""
C_LOOP = """#pragma acc parallel loop copy(a[0:n]) copyin(b[0:n])
for (int i = 1; i < n; i++) a[i] += b[i] - b[i - 1];
"""


def subroutine(name: str, body: str, uses: str = "") -> str:
    declarations = "integer :: n, i\nreal :: a(n), b(n), t(2)\n"
    return f"subroutine {name}(a, b, n)\n{uses}{declarations}{body}end subroutine\n"


def function(name: str, body: str) -> str:
    return f"void {name}(float *a, float *b, int n) {{\n{body}}}\n"


def kernel(k: int) -> str:
    body = "int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < n) a[i] += b[i];\n"
    launch = f"kernel{k}<<<(n + 127) / 128, 128>>>(a, b, n);\n"
    return f"__global__ {function(f'kernel{k}', body)}{function(f'launch{k}', launch)}"


def fortran_files(count: int) -> Files:
    def module(k: int) -> str:
        uses, call = (f"use m{k // 2}\n", f"call s{k // 2}(a, b, n)\n") if k else ("", "")
        return f"module m{k}\ncontains\n{subroutine(f's{k}', FORTRAN_LOOP + call, uses)}end\n"

    return {f"m{k}.f90": module(k) for k in range(count)}


def fortran_chain(count: int) -> Files:
    calls = (f"{FORTRAN_LOOP}call s{k + 1}(a, b, n)\n" for k in range(count))
    return {"a.f90": "".join(subroutine(f"s{k}", body) for k, body in enumerate(calls))}


def c_chain(count: int) -> Files:
    calls = (f"{C_LOOP}f{k - 1}(a, b, n);\n" for k in range(count))
    return {"a.c": "".join(function(f"f{k}", body) for k, body in enumerate(calls))}


SHAPES: dict[str, tuple[int, Callable[[int], Files]]] = {
    "Fortran files": (500, fortran_files),
    "CUDA files": (500, lambda n: {f"k{k}.cu": kernel(k) for k in range(n)}),
    "regions in one subroutine": (200, lambda n: {"a.f90": subroutine("s", FORTRAN_LOOP * n)}),
    "regions in one function": (200, lambda n: {"a.c": function("f", C_LOOP * n)}),
    "kernels in one file": (500, lambda n: {"a.cu": "".join(map(kernel, range(n)))}),
    "Fortran call depth": (300, fortran_chain),
    "C call depth": (300, c_chain),
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(binary: Path, files: Files) -> tuple[float, float]:
    """The least processor seconds and peak MiB of a few runs."""
    runs = []
    with sources.project() as root:
        for name, text in files.items():
            (root / name).write_text(text)
        for _ in range(ROUNDS):
            before = processor_seconds()
            _, mib = speed.measure([str(binary), "--format", "concise", "--jobs", "2"], root)
            runs.append((processor_seconds() - before, mib))
    return min(seconds for seconds, _ in runs), min(mib for _, mib in runs)


def score(options: Namespace) -> bool:
    worst = 0.0
    for name, (size, generate) in SHAPES.items():
        if options.only.lower() in name.lower():
            small, large = (cost(options.bin, generate(n)) for n in (size, 10 * size))
            time, memory = (after / before for before, after in zip(small, large, strict=True))
            worst = max(worst, time, memory)
            print(
                f"{name}, {size} to {10 * size}: {time:.1f}x the time ({large[0]:.2f} s), "
                f"{memory:.1f}x the memory ({large[1]:.0f} MiB)"
            )
    print(f"ten times the input costs at most {worst:.1f} times as much")
    return worst <= MOST_GROWTH
