//! Files in and out, and errors on the terminal.
//!
//! A regular output file is replaced in one step, and only once all of it has been written.

use std::fs;
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use satura::ir::{Dialects, Error, Source};
use satura::pipeline::host::{Document, HostTool, ReadOptions};

/// How many symbolic links may lead to the output.
const MOST_LINKS: usize = 40;

/// The flags of every command that reads MLIR.
#[derive(clap::Args)]
pub struct Reading {
    /// The program for other dialects' custom syntax and for bytecode [default: mlir-opt, or fir-opt for FIR]
    #[arg(long, value_name = "none|PATH")]
    host_tool: Option<HostTool>,
    /// Use at most N threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Reading {
    /// Reads and verifies the file at `path`, or standard input.
    pub fn read(
        &self,
        path: Option<&Path>,
        dialects: Dialects,
        split: bool,
    ) -> Result<Document, Error> {
        if let Some(threads) = self.threads {
            // This fails only for a second file, when the pool has already been built.
            _ = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global();
        }
        let (name, bytes) = read(path)?;
        // Huge pages save a fifth of the time on a large file. On a smaller one, clearing them
        // costs more than that.
        #[cfg(target_os = "linux")]
        if bytes.len() < 4 << 20 {
            _ = rustix::thread::disable_transparent_huge_pages(true);
        }
        let host_tool = self.host_tool.clone().unwrap_or_default();
        Document::read(&name, bytes, &ReadOptions { dialects, host_tool, split })
    }
}

/// The flags of the commands that read one file of MLIR and write one.
#[derive(clap::Args)]
pub struct Files {
    /// The MLIR to read [default: standard input]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,
    /// Write to OUT, which may be IN, and not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write generic form, whatever form the input has
    #[arg(long)]
    generic: bool,
    /// Take each part between `// -----` lines as a file of its own
    #[arg(long)]
    split_input_file: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Files {
    /// Reads and verifies the input.
    pub fn read(&self, dialects: Dialects) -> Result<Document, Error> {
        self.reading.read(self.input.as_deref(), dialects, self.split_input_file)
    }

    /// Writes the output, as the last thing that the process does with `document`.
    pub fn write(&self, document: Document) -> Result<(), Error> {
        let output = document.write(self.generic)?;
        write_with(self.output.as_deref(), &|out| output.write_to(out))?;
        // The system frees all of it at once.
        drop(output);
        std::mem::forget(document);
        Ok(())
    }
}

/// The exit status of `result`. An error goes to standard error.
pub fn finish(result: Result<(), Error>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    _ = writeln!(io::stderr(), "{error}");
    ExitCode::FAILURE
}

/// `path`, unless it stands for a standard stream.
fn named(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| path.as_os_str() != "-")
}

/// The name and the contents of the file at `path`; of standard input for `-` or none.
pub fn read(path: Option<&Path>) -> Result<(String, Vec<u8>), Error> {
    let name = named(path).map_or("<stdin>".into(), |path| path.display().to_string());
    let bytes = match named(path) {
        Some(path) => fs::read(path),
        None => {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes).map(|_| bytes)
        }
    };
    match bytes {
        Ok(bytes) => Ok((name, bytes)),
        Err(cause) => Err(Error::new(format_args!("cannot read {name}: {cause}"))),
    }
}

/// The text file at `path`.
pub fn read_source(path: &Path) -> Result<Source, Error> {
    let (name, bytes) = read(Some(path))?;
    Source::from_bytes(&name, bytes)
}

/// Writes `bytes` to the file at `path`; to standard output for `-` or none.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    write_with(path, &|out| out.write_all(bytes))
}

type Contents<'a> = &'a dyn Fn(&mut (dyn Write + Send)) -> io::Result<()>;

fn write_with(path: Option<&Path>, contents: Contents) -> Result<(), Error> {
    let result = match named(path) {
        Some(path) => replace(path, contents),
        None => contents(&mut io::stdout()).and_then(|()| io::stdout().flush()),
    };
    match result {
        // A reader such as `head` has seen all that it wants.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            let name = named(path).unwrap_or(Path::new("standard output")).display();
            Err(Error::new(format_args!("cannot write {name}: {cause}")))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, contents: Contents) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let regular = existing.as_ref().is_none_or(fs::Metadata::is_file);
    let Some(target) = link_target(path).filter(|_| regular) else {
        return contents(&mut fs::OpenOptions::new().append(true).open(path)?);
    };
    if existing.is_some() {
        // A rename would replace even a file that the user may not write.
        fs::OpenOptions::new().write(true).open(&target)?;
    }
    let folder = target.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".satura").make_in(folder, create)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    contents(file.as_file_mut())?;
    file.persist(target)?;
    Ok(())
}

/// Where the links at `path` lead; none if that is an open file of the process, as `/dev/stdout` is.
fn link_target(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        let Ok(link) = fs::read_link(&path) else { return Some(path) };
        path = path.parent()?.join(link);
    }
    None
}
