# Tables for Word. Pandoc's own would be set in the body's type, too large for a fit table, so they
# are passed through as WordprocessingML: small type, and rules at the top, under the head and at the foot.

escape_xml <- function(text) {
  text <- gsub("[[:space:][:cntrl:]\ufffe\uffff]+", " ", as_text(text))
  gsub(">", "&gt;", gsub("<", "&lt;", gsub("&", "&amp;", text, fixed = TRUE), fixed = TRUE), fixed = TRUE)
}

# Word measures in twentieths of a point.
page_width <- 9360
cell_margin <- 60
table_font <- '<w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman"/><w:sz w:val="18"/>'

word_table <- function(table) {
  cells <- table$cells
  least <- column_widths(cells, TRUE)
  keys <- seq_len(if (identical(names(cells)[2], "Classes")) 2 else 1)
  blocks <- split(seq_along(cells)[-keys], block_numbers(least[-keys], page_width - sum(least[keys])))
  blocks <- if (length(blocks) == 0) list(keys) else lapply(blocks, function(columns) c(keys, columns))
  c(
    "```{=openxml}",
    word_paragraph(table$caption, '<w:keepNext/><w:spacing w:before="240" w:after="80"/>', "<w:i/>"),
    paste(vapply(blocks, function(columns) word_grid(cells[columns]), ""), collapse = "<w:p/>"),
    word_paragraph(if (is.null(table$note)) "" else paste("Note.", table$note), '<w:spacing w:before="60"/>'),
    "```", ""
  )
}

# At least the width of the text in the tables' font.
text_width <- function(text) {
  count <- function(pattern) nchar(gsub(pattern, "", text, perl = TRUE), "width")
  92 * nchar(text, "width") + 50 * count("[^\\p{Lu}mw%&@<>\u2264]") - 35 * count("[^-il.,() ]")
}

# The room that each column needs, with its words on one line or wrapped. Numbers are never wrapped.
column_widths <- function(cells, is_wrapped) {
  widest <- function(values, name) {
    pieces <- function(text) if (is_wrapped) unlist(strsplit(text, " ")) else text
    max(text_width(c(pieces(name), if (is_number_column(values)) values else pieces(values))), 0)
  }
  unname(pmin(mapply(widest, cells, names(cells)), page_width / 3) + 2 * cell_margin + 30)
}

# A table that is wider than the page goes on below, with its first columns repeated.
block_numbers <- function(widths, room) {
  starts <- Reduce(function(used, width) if (used + width > room) width else used + width, widths, accumulate = TRUE)
  cumsum(unlist(starts) == widths)
}

word_paragraph <- function(text, layout, font = table_font) {
  run <- '<w:r><w:rPr>%s</w:rPr><w:t xml:space="preserve">%s</w:t></w:r>'
  sprintf(paste0("<w:p><w:pPr>%s</w:pPr>", run, "</w:p>"), layout, font, escape_xml(text))
}

word_grid <- function(cells) {
  least <- column_widths(cells, TRUE)
  wanted <- column_widths(cells, FALSE) - least
  widths <- floor(least + wanted * min(1, max(page_width - sum(least), 0) / max(sum(wanted), 1)))
  rule <- function(side) sprintf('<w:%s w:val="single" w:sz="6" w:space="0" w:color="000000"/>', side)
  spacing <- paste0(if (nrow(cells) <= 25) "<w:keepNext/>", '<w:spacing w:before="20" w:after="20"/>')
  cell <- function(text, width, is_number, borders = "") {
    content <- word_paragraph(text, sprintf('%s<w:jc w:val="%s"/>', spacing, ifelse(is_number, "right", "left")))
    sprintf('<w:tc><w:tcPr><w:tcW w:w="%d" w:type="dxa"/>%s</w:tcPr>%s</w:tc>', width, borders, content)
  }
  is_number <- vapply(cells, is_number_column, TRUE)
  head <- cell(names(cells), widths, is_number, sprintf("<w:tcBorders>%s</w:tcBorders>", rule("bottom")))
  body <- do.call(paste0, unname(Map(cell, cells, widths, is_number)))
  margins <- sprintf('<w:%s w:w="%d" w:type="dxa"/>', c("left", "right"), cell_margin)
  paste(collapse = "", c(
    sprintf('<w:tbl><w:tblPr><w:tblW w:w="%d" w:type="dxa"/>', sum(widths)),
    "<w:tblBorders>", rule(c("top", "bottom")), '</w:tblBorders><w:tblLayout w:type="fixed"/>',
    "<w:tblCellMar>", margins, "</w:tblCellMar></w:tblPr>",
    "<w:tblGrid>", sprintf('<w:gridCol w:w="%d"/>', widths), "</w:tblGrid>",
    "<w:tr><w:trPr><w:tblHeader/></w:trPr>", head, "</w:tr>",
    sprintf("<w:tr><w:trPr><w:cantSplit/></w:trPr>%s</w:tr>", body), "</w:tbl>"
  ))
}
