// The letterhead. It is imported as it is, so it has no placeholders.
#let brief(kenmerk: "", body) = {
  set document(title: "Brief " + kenmerk, author: "Gemeente Proefstad")
  set text(lang: "nl", size: 11pt)
  set page(
    paper: "a4",
    margin: (top: 4cm, rest: 2.5cm),
    header: {
      text(size: 18pt, weight: "bold", fill: rgb("#154273"))[Gemeente Proefstad]
      h(1fr)
      text(size: 9pt)[Postbus 1, 1234 AA Proefstad]
      line(length: 100%, stroke: rgb("#154273"))
    },
    footer: context text(size: 9pt)[Kenmerk #kenmerk #h(1fr) #counter(page).display("1 / 1", both: true)],
  )
  body
}
