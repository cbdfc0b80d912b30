//! Finds and calls NVRTC. It is loaded by path, since a machine may have several versions.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{null, null_mut};

use libloading::Library;

use super::process;

/// A longer source takes up to a minute to optimise, which its run does not repay.
const MOST_OPTIMISED_BYTES: usize = 80 << 10;
/// Where toolkits, the HPC SDK and Python's wheels keep it, below some root. `*` is any folder.
const FOLDERS: [&str; 10] = [
    "",
    "lib64",
    "lib",
    "targets/*/lib",
    "cuda/*/lib64",
    "*/*/cuda/*/lib64",
    "nvidia/cu13/lib",
    "nvidia/cuda_nvrtc/lib",
    "lib/*/site-packages/nvidia/cu13/lib",
    "lib/*/site-packages/nvidia/cuda_nvrtc/lib",
];
const ROOT_VARIABLES: [&str; 7] = [
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "NVHPC_ROOT",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "LD_LIBRARY_PATH",
];
const USUAL_ROOTS: [&str; 5] = [
    "/usr/local/cuda",
    "/opt/cuda",
    "/opt/nvidia/hpc_sdk",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
];

/// A folder's entries, the highest version first.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let numbers = |path: &PathBuf| -> Vec<u32> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect()
    };
    paths.sort_by_cached_key(|path| std::cmp::Reverse((numbers(path), path.clone())));
    paths
}

fn below(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.into()], |folders, part| {
        let step =
            |folder: &PathBuf| if part == "*" { entries(folder) } else { vec![folder.join(part)] };
        folders.iter().flat_map(step).collect()
    })
}

fn roots() -> Vec<PathBuf> {
    let listed = |name| {
        std::env::var_os(name).map_or(Vec::new(), |list| std::env::split_paths(&list).collect())
    };
    let nvcc =
        listed("PATH").into_iter().filter_map(|folder| folder.join("nvcc").canonicalize().ok());
    // The HPC SDK has `compilers/bin/nvcc` beside `cuda/`.
    let above = |program: PathBuf, levels| {
        Vec::from_iter(program.ancestors().skip(2).take(levels).map(PathBuf::from))
    };
    let own = std::env::current_exe().into_iter().flat_map(|it| above(it, 1));
    let installations = own.chain(nvcc.flat_map(|it| above(it, 2)));
    let roots = ROOT_VARIABLES
        .into_iter()
        .flat_map(listed)
        .chain(installations)
        .chain(USUAL_ROOTS.map(PathBuf::from));
    // A relative root would lead into the checked project.
    roots.filter(|root| root.is_absolute()).collect()
}

fn python_roots() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    let output = process::ask(
        python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).current_dir("/"),
    );
    output.map_or(Vec::new(), |output| {
        output.stdout.lines().map(PathBuf::from).filter(|root| root.is_absolute()).collect()
    })
}

/// The library of the first of these major versions that is installed and can compile for `capability`.
pub fn find(versions: &[u32], capability: i32) -> Result<PathBuf, String> {
    if let Some(named) = std::env::var_os("ACCLINT_NVRTC").map(PathBuf::from) {
        let missing = format!("`ACCLINT_NVRTC` names {}, which is not a file", named.display());
        return Some(named).filter(|path| path.is_file()).ok_or(missing);
    }
    let search = |roots: Vec<PathBuf>| {
        let folders: Vec<_> = roots
            .iter()
            .flat_map(|root| FOLDERS.iter().flat_map(|pattern| below(root, pattern)))
            .collect();
        let mut files = versions.iter().flat_map(|version| {
            folders.iter().map(move |folder| folder.join(format!("libnvrtc.so.{version}")))
        });
        files.find(|file| file.is_file() && Nvrtc::load(file).is_ok_and(|it| it.knows(capability)))
    };
    search(roots()).or_else(|| search(python_roots())).ok_or_else(|| {
        let wanted: Vec<_> = versions.iter().map(u32::to_string).collect();
        let wheel =
            if versions.contains(&13) { "nvidia-cuda-nvrtc" } else { "nvidia-cuda-nvrtc-cu12" };
        format!(
            "NVRTC {} for sm_{capability} was not found (`pip install {wheel}`, or set `CUDA_HOME`)",
            wanted.join(" or ")
        )
    })
}

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(
    *mut Handle,
    *const c_char,
    *const c_char,
    c_int,
    *const c_void,
    *const c_void,
) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, *const *const c_char) -> c_int;

pub struct Nvrtc {
    library: Library,
    _builtins: Option<Library>,
}

impl Nvrtc {
    pub fn load(path: &Path) -> Result<Nvrtc, String> {
        let is_builtins = |file: &PathBuf| {
            file.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("libnvrtc-builtins.so."))
        };
        let builtins =
            path.parent().and_then(|folder| entries(folder).into_iter().find(is_builtins));
        // SAFETY: NVIDIA's libraries may be loaded at any time. NVRTC looks for its builtins by
        // name alone, which finds a wheel's only if they are loaded already.
        unsafe {
            let _builtins = builtins.and_then(|path| Library::new(path).ok());
            let library = Library::new(path)
                .map_err(|error| format!("cannot load {}: {error}", path.display()))?;
            Ok(Nvrtc { library, _builtins })
        }
    }

    /// Machine code for an architecture such as `sm_90`, which needs no compiler in the driver.
    pub fn compile(&self, source: &str, architecture: &str) -> Result<Vec<u8>, String> {
        let text = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let architecture = format!("-arch={architecture}");
        let mut options = vec![architecture.as_str(), "-std=c++17", "-w", "-default-device"];
        options.extend((self.version()? >= [12, 4]).then_some("-minimal"));
        // With `-Ofc=max`, a barrier that threads reach on different paths is an illegal instruction.
        let is_large = source.len() > MOST_OPTIMISED_BYTES && self.version()? >= [13, 0];
        options.extend(is_large.then_some("-Ofc=mid"));
        let options = options.into_iter().map(text).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let source = text(source)?;
        let mut program = null_mut();
        // SAFETY: the signatures are those of nvrtc.h, and the strings outlive the calls.
        unsafe {
            self.function::<Create>("nvrtcCreateProgram")?(
                &mut program,
                source.as_ptr(),
                null(),
                0,
                null(),
                null(),
            );
            let result = match self.function::<Compile>("nvrtcCompileProgram")?(
                program,
                pointers.len() as c_int,
                pointers.as_ptr(),
            ) {
                0 => self.output(program, "nvrtcGetCUBIN"),
                _ => Err(super::compile_error(&String::from_utf8_lossy(
                    &self.output(program, "nvrtcGetProgramLog")?,
                ))),
            };
            self.function::<unsafe extern "C" fn(*mut Handle) -> c_int>("nvrtcDestroyProgram")?(
                &mut program,
            );
            result
        }
    }

    fn knows(&self, capability: i32) -> bool {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        let mut count = 0;
        // SAFETY: the signatures are those of nvrtc.h, and the list has the length that the first call gives.
        unsafe {
            let (Ok(length), Ok(list)) = (
                self.function::<Query>("nvrtcGetNumSupportedArchs"),
                self.function::<Query>("nvrtcGetSupportedArchs"),
            ) else {
                return false;
            };
            length(&mut count);
            let mut known = vec![0; count.max(0) as usize];
            list(known.as_mut_ptr()) == 0 && known.contains(&capability)
        }
    }

    fn version(&self) -> Result<[c_int; 2], String> {
        let [mut major, mut minor] = [0; 2];
        // SAFETY: this is its signature in nvrtc.h.
        unsafe {
            self.function::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
                &mut major, &mut minor,
            )
        };
        Ok([major, minor])
    }

    /// # Safety
    /// `F` must be the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        unsafe { self.library.get::<F>(name) }
            .map(|symbol| *symbol)
            .map_err(|_| format!("NVRTC has no `{name}`"))
    }

    /// # Safety
    /// `getter` must fill a buffer whose size `<getter>Size` gives.
    unsafe fn output(&self, program: Handle, getter: &str) -> Result<Vec<u8>, String> {
        let mut size = 0;
        unsafe {
            self.function::<unsafe extern "C" fn(Handle, *mut usize) -> c_int>(&format!(
                "{getter}Size"
            ))?(program, &mut size);
            let mut bytes = vec![0; size];
            self.function::<unsafe extern "C" fn(Handle, *mut u8) -> c_int>(getter)?(
                program,
                bytes.as_mut_ptr(),
            );
            Ok(bytes)
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn folders_are_ordered_by_their_numbers() {
        let root = tempfile::tempdir().unwrap();
        ["24.9", "24.11", "23.12"]
            .iter()
            .for_each(|it| std::fs::create_dir(root.path().join(it)).unwrap());
        assert_eq!(
            super::entries(root.path()),
            ["24.11", "24.9", "23.12"].map(|it| root.path().join(it))
        );
    }
}
