//! A page of text and tables, before it takes the form of a terminal's or of Markdown.

/// Blocks hold plain text: each format does its own escaping and wrapping.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub enum Block {
    /// The conclusion, and a line that says what it is about.
    Lead {
        verdict: String,
        subject: String,
    },
    Heading(String),
    Paragraph(String),
    Warning(String),
    /// Labelled lines.
    Facts(Vec<(String, String)>),
    /// A numbered list, under a heading for its figures and one for its texts.
    Ranking {
        figure: String,
        title: String,
        items: Vec<Item>,
    },
    Table(Table),
    /// Lines that must keep their layout: settings to copy, or a plot.
    Verbatim(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Item {
    pub figure: String,
    pub title: String,
    pub details: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    /// Each column's heading, and whether it holds text, which is set flush left and may be cut to fit.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `<` marks a column of text.
    pub fn new<Row: IntoIterator<Item = String>>(headings: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        let column = |heading: &&str| (heading.trim_start_matches('<').to_owned(), heading.starts_with('<'));
        Self { columns: headings.iter().map(column).collect(), rows: rows.into_iter().map(Vec::from_iter).collect() }
    }

    /// Drops the columns that no row fills.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.columns.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }
}

impl Document {
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.push(Block::Paragraph(text.into()));
    }

    pub fn warning(&mut self, text: impl Into<String>) {
        self.push(Block::Warning(text.into()));
    }

    /// A table under an optional heading. Without rows, neither is added.
    pub fn table(&mut self, heading: Option<&str>, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.extend(heading.map(|heading| Block::Heading(heading.to_owned())));
            self.push(Block::Table(table.without_empty_columns()));
        }
    }

    /// `--conf` lines to copy, if there are any.
    pub fn conf(&mut self, settings: &[String]) {
        if !settings.is_empty() {
            self.push(Block::Verbatim(settings.iter().map(|setting| format!("--conf {setting}")).collect()));
        }
    }
}
