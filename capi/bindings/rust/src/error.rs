use crate::handle::{string, Owned};
use crate::sys;
use std::fmt;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The call failed because of it.
    Error,
    /// Probably a mistake.
    Warning,
    /// For information.
    Remark,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name that the text was parsed under.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in bytes.
    pub column: u32,
}

/// One finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// A stable name, such as `race`.
    pub code: String,
    /// What is wrong.
    pub message: String,
    /// Where, if that is known.
    pub place: Option<Place>,
    /// More detail, often at another place.
    pub notes: Vec<(Option<Place>, String)>,
}

/// Everything that was reported on the way to a failure.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Vec<Diagnostic>);

/// What every call that can fail returns.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The first diagnostic that is an error.
    pub fn cause(&self) -> &Diagnostic {
        let is_error = |found: &&Diagnostic| found.severity == Severity::Error;
        self.0.iter().find(is_error).unwrap_or(&self.0[0])
    }

    /// All of them, in order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    pub(crate) fn argument(message: String) -> Self {
        Self(vec![Diagnostic {
            severity: Severity::Error,
            code: "argument".into(),
            message,
            place: None,
            notes: Vec::new(),
        }])
    }
}

fn prefix(place: &Option<Place>) -> String {
    place.as_ref().map_or(String::new(), |at| {
        format!("{}:{}:{}: ", at.file, at.line, at.column)
    })
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let severity = format!("{:?}", self.severity).to_lowercase();
        write!(
            out,
            "{}{severity}: {} [{}]",
            prefix(&self.place),
            self.message,
            self.code
        )?;
        self.notes
            .iter()
            .try_for_each(|(place, note)| write!(out, "\n{}note: {note}", prefix(place)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().map(Diagnostic::to_string).collect();
        out.write_str(&lines.join("\n"))
    }
}

/// As `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// Safety: the library filled `range` in.
unsafe fn read_place(range: sys::Range) -> Option<Place> {
    (range.line > 0).then(|| Place {
        file: string(range.file),
        line: range.line as u32,
        column: range.column as u32,
    })
}

/// Safety: `found` is a live heddle_diagnostic.
unsafe fn read_diagnostic(found: sys::Handle) -> Diagnostic {
    let read_note = |index| {
        let mut range = std::mem::zeroed();
        let message = string(sys::heddle_diagnostic_note(found, index, &mut range));
        (read_place(range), message)
    };
    Diagnostic {
        severity: match sys::heddle_diagnostic_severity(found) {
            0 => Severity::Error,
            1 => Severity::Warning,
            _ => Severity::Remark,
        },
        code: string(sys::heddle_diagnostic_code(found)),
        message: string(sys::heddle_diagnostic_message(found)),
        place: read_place(sys::heddle_diagnostic_range(found)),
        notes: (0..sys::heddle_diagnostic_note_count(found))
            .map(read_note)
            .collect(),
    }
}

/// Safety: `error` is null, or a heddle_error that the caller gives away.
pub(crate) unsafe fn check(error: sys::Handle) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    let error = Owned::new(error, sys::heddle_error_destroy);
    let all = sys::heddle_error_diagnostics(error.raw);
    let read = |index| read_diagnostic(sys::heddle_diagnostics_get(all, index));
    Err(Error(
        (0..sys::heddle_diagnostics_count(all)).map(read).collect(),
    ))
}
