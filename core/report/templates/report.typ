// The content is data. Strings are placed as they are, and never evaluated.
#let report = json(bytes(sys.inputs.content))
#let (ink, muted, faint, ground) = ("#1f2933", "#5f6b7a", "#d9dee4", "#f2f4f6").map(rgb)
#let tones = (caution: (rgb("#8a5a00"), rgb("#fdf3dc")), alarm: (rgb("#b3261e"), rgb("#fbe9e7")))
#let small = text.with(size: 0.87em, fill: muted)

#set document(title: report.title)
#set text(font: ("Helvetica", "Arial", "Liberation Sans", "DejaVu Sans", "Libertinus Serif"), size: 9pt, fill: ink)
#set par(spacing: 0.85em, leading: 0.55em)
#set page(paper: "a4", margin: (x: 18mm, top: 16mm, bottom: 20mm), footer: context small[
  #report.footer #h(1fr) Page #counter(page).display("1 of 1", both: true)
])
#set heading(numbering: "1")
#show heading: it => block(above: 2em, below: 0.9em, width: 100%, inset: (bottom: 4pt), stroke: (bottom: 0.6pt + ink), sticky: true, text(13pt, it))

// A word too long for its place may break anywhere, so that nothing is clipped.
#let long-word(letters) = regex("\\S{" + str(letters) + ",}")
#let breakable(words, longest: 40) = if words.split().all(word => word.len() < longest) { words } else {
  show long-word(longest): it => it.text.clusters().map(box).join()
  words
}
#let title(words) = block(above: 1.25em, below: 0.6em, sticky: true, strong(breakable(words)))

#let passage(it) = {
  let words = breakable(it.text)
  if it.tone == "heading" { title(it.text) }
  else if it.tone == "lead" { block(sticky: true, text(1.18em, words)) }
  else if it.tone == "small" { par(small(words)) }
  else if it.tone == "code" { block(fill: ground, inset: 6pt, width: 100%, text(font: "DejaVu Sans Mono", 7.5pt, breakable(it.text, longest: 100))) }
  else if it.tone in tones {
    let (colour, wash) = tones.at(it.tone)
    block(fill: wash, stroke: (left: 2pt + colour), inset: (x: 7pt, y: 5pt), width: 100%, text(fill: colour, words))
  } else { par(words) }
}

#let facts(it) = layout(size => {
  let widest = calc.max(0pt, ..it.pairs.map(pair => measure(pair.first()).width))
  let longest = if size.width > 100mm { 66 } else { 22 }
  grid(
    columns: (calc.min(widest + 1pt, if size.width > 100mm { 48mm } else { 40mm }), 1fr), column-gutter: 10pt, row-gutter: 0.55em,
    ..it.pairs.map(((label, value)) => (text(fill: muted, breakable(label, longest: 24)), breakable(value, longest: longest))).flatten(),
  )
})

#let listing(it) = {
  set text(0.93em)
  let cell(row, place, words) = {
    let (colour, wash) = if place == 0 { tones.at(row.tone, default: (ink, none)) } else { (ink, none) }
    table.cell(
      fill: if row.selected { rgb("#e8f0fe") } else { wash }, breakable: words.len() > 1200,
      text(fill: colour, weight: if place == 0 { "bold" } else { "regular" }, breakable(words, longest: 20)),
    )
  }
  table(
    columns: it.widths.map(width => width * 1fr), inset: (x: 4pt, y: 4pt), stroke: (x: none, y: 0.5pt + faint),
    ..if it.head.len() > 0 { (table.header(..it.head.map(words => table.cell(fill: ground, small(breakable(words, longest: 20))))),) },
    ..it.rows.map(row => row.cells.enumerate().map(((place, words)) => cell(row, place, words))).flatten(),
  )
  if it.listed > it.rows.len() { par(small[Only the first #it.rows.len() are printed; the HTML report lists #it.listed.]) }
}

#let sign-off(it) = {
  let field(label, height) = block(width: 100%, height: height, stroke: (bottom: 0.5pt + muted), small(label))
  block(above: 1.3em, breakable: false, width: 100%, inset: 9pt, stroke: 0.7pt + muted, {
    strong[Decision]
    for choice in it.choices { h(2em); box(square(size: 8pt, stroke: 0.7pt + ink), baseline: 1pt); h(4pt); choice }
    field("Conditions", 10mm)
    grid(columns: (2fr, 1fr, 2fr), column-gutter: 14pt, ..it.fields.map(label => field(label, 10mm)))
  })
}

#let blocks(content) = for (it, next) in content.zip((..content, (kind: none)).slice(1)) {
  // What introduces a picture stays on its page, and so does the heading above it.
  if it.kind == "Text" and next.kind in ("Drawing", "Columns", "Plot") and it.tone == "" { block(sticky: true, passage(it)) }
  else if it.kind == "Text" { passage(it) }
  else if it.kind == "Facts" { facts(it) }
  else if it.kind == "Table" { listing(it) }
  else if it.kind == "Plot" {
    block(above: 1.25em, breakable: false, {
      title(it.title)
      image(bytes(it.svg), format: "svg", width: 100%, alt: it.title)
      block(above: 0.4em, small(breakable(it.caption)))
    })
  } else if it.kind == "Drawing" {
    let scale = calc.min(0.9pt, 174mm / it.width, 200mm / it.height)
    block(width: 100%, sticky: true, align(center, image(bytes(it.svg), format: "svg", width: scale * it.width, alt: "Decision tree")))
  } else if it.kind == "Columns" {
    block(above: 1.25em, breakable: false, grid(columns: (1fr,) * it.columns.len(), column-gutter: 14pt, ..it.columns.map(blocks)))
  } else { sign-off(it) }
}

#let first-page(size) = {
  set text(size)
  block(width: 100%, inset: (bottom: 7pt), stroke: (bottom: 1.2pt + ink), {
    text(2.1em, weight: "bold", breakable(report.title))
    if report.subtitle != "" { block(above: 1em, text(1.1em, fill: muted, breakable(report.subtitle))) }
  })
  blocks(report.answer)
}

// The largest type in which the answer and the signature share one page.
#context {
  let fits(size) = measure(first-page(size), width: 174mm).height < 259mm
  let size = (10pt, 9.5pt, 9pt, 8.5pt, 8pt, 7.5pt).find(fits)
  first-page(if size == none { 7pt } else { size })
}
#pagebreak()
#block(below: 0.9em, text(13pt, strong[Contents]))
#small(outline(title: none))
#for section in report.sections {
  heading(section.title)
  blocks(section.blocks)
}
