//! Many applications at once.
