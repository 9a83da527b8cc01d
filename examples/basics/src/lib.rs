//! First examples.
