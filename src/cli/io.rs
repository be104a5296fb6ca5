//! Files in and out, and errors on the terminal.
