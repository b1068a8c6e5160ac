//! The zip file of a DOCX or ODT document.

use std::io::{Cursor, Write};

use bptl_core::{Date, Result, Variables};
use minijinja::Value;
use quick_xml::events::Event;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{
    blocks,
    outline::{Outline, read_events},
    source::Source,
    tags,
};
use crate::template::{engine, escape::extension, fault, folder::read_at_most};

/// For all parts with text together.
const MAX_XML_BYTES: u64 = 32 << 20;

pub fn fill(name: &str, template: &[u8], context: Variables, today: Date) -> Result<Vec<u8>> {
    let kind = extension(name);
    let not_office = |problem: &dyn std::fmt::Display| {
        fault(
            name,
            format_args!("it is damaged, has a password, or is no .{kind} file ({problem})"),
        )
    };
    let mut archive = ZipArchive::new(Cursor::new(template)).map_err(|error| not_office(&error))?;
    if archive.has_overlapping_entries().map_err(|error| not_office(&error))? {
        return Err(not_office(&"its parts overlap"));
    }
    let scope = engine::scope(engine::without_nulls(context), today);
    let mut letter = ZipWriter::new(Cursor::new(Vec::new()));
    let (mut has_body, mut unpacked) = (false, 0);
    for index in 0..archive.len() {
        let part =
            archive.name_for_index(index).and_then(Result::ok).unwrap_or_default().into_owned();
        let Some(role) = role(&kind, &part) else {
            let copied = archive.by_index_raw(index).and_then(|file| letter.raw_copy_file(file));
            copied.map_err(|error| not_office(&error))?;
            continue;
        };
        has_body |= role == "body";
        let place = format!("{name}, {role} ({part})");
        let file = archive.by_index(index).map_err(|error| not_office(&error))?;
        let xml = read_at_most(file, MAX_XML_BYTES).map_err(|error| fault(&place, error))?;
        unpacked += xml.len() as u64;
        if unpacked > MAX_XML_BYTES {
            return Err(fault(
                &place,
                format_args!("the unpacked text is larger than {} MiB", MAX_XML_BYTES >> 20),
            ));
        }
        let xml = str::from_utf8(&xml).map_err(|_| fault(&place, "expected XML in UTF-8"))?;
        let filled = fill_part(name, xml.trim_start_matches('\u{feff}'), &scope);
        let filled = filled.map_err(|problem| fault(&place, problem))?;
        letter
            .start_file(&part, SimpleFileOptions::default())
            .map_err(|error| not_office(&error))?;
        letter.write_all(filled.as_bytes()).map_err(|error| not_office(&error))?;
    }
    if !has_body {
        return Err(not_office(&"it has no body"));
    }
    Ok(letter.finish().map_err(|error| not_office(&error))?.into_inner())
}

/// What a part with text is to its author.
fn role(kind: &str, part: &str) -> Option<&'static str> {
    match (kind, part.strip_suffix(".xml")?.trim_end_matches(|char: char| char.is_ascii_digit())) {
        ("docx", "word/document") | ("odt", "content") => Some("body"),
        ("docx", "word/header") => Some("header"),
        ("docx", "word/footer") => Some("footer"),
        ("docx", "word/footnotes" | "word/endnotes") => Some("notes"),
        ("docx", "word/comments") => Some("comments"),
        ("odt", "styles") => Some("header or footer"),
        _ => None,
    }
}

fn fill_part(name: &str, xml: &str, scope: &Value) -> Result<String, String> {
    let mut outline = Outline::read(xml)?;
    tags::gather(&mut outline)?;
    let source = Source::write(&outline, &blocks::arrange(&outline)?);
    let filled = engine::environment().render_named_str(name, &source.text, scope.clone());
    mend(&filled.map_err(|error| source.explain(&error))?)
}

/// Word refuses a cell or header that a condition left without a paragraph, and a table without rows.
fn mend(xml: &str) -> Result<String, String> {
    let mut mended = String::with_capacity(xml.len());
    // For each open element: where it starts, whether it ends in a paragraph, and whether it has a row.
    let mut open: Vec<(usize, bool, bool)> = Vec::new();
    read_events(xml, |event, raw| {
        if let (Event::Start(tag) | Event::Empty(tag), Some((_, ends_in_paragraph, has_row))) =
            (&event, open.last_mut())
        {
            let name = tag.name().0;
            *has_row |= matches!(name, "w:tr" | "w:sdt" | "w:customXml");
            *ends_in_paragraph =
                matches!(name, "w:p" | "w:sdt") || *ends_in_paragraph && name != "w:tbl";
        }
        match event {
            Event::Start(_) => open.push((mended.len(), false, false)),
            Event::End(tag) => match (tag.name().0, open.pop().unwrap_or_default()) {
                ("w:tbl", (start, _, false)) => {
                    mended.truncate(start);
                    return Ok(());
                }
                (
                    "w:tc" | "w:hdr" | "w:ftr" | "w:txbxContent" | "w:footnote" | "w:endnote",
                    (_, false, _),
                ) => mended += "<w:p/>",
                _ => {}
            },
            _ => {}
        }
        mended += raw;
        Ok(())
    })
    .map_err(|problem| format!("once filled, {problem}"))?;
    Ok(mended)
}
