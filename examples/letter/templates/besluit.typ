#import "/briefhoofd.typ": brief
#show: brief.with(kenmerk: "{{ kenmerk }}")

{{ aanvrager.naam }} \
{{ aanvrager.adres }}
#v(2em)
Proefstad, {{ today | datum }}

= Besluit op uw aanvraag

Beste {{ aanvrager.naam }},

Wij verlenen u de vergunning voor:

{{ aanvraag.onderwerp }}

{% if aanvraag.voorwaarden %}
Hiervoor gelden deze voorwaarden:

{% for voorwaarde in aanvraag.voorwaarden %}
+ {{ voorwaarde }}
{% endfor %}
{% endif %}

#table(
  columns: (1fr, auto), align: (left, right), stroke: 0.5pt,
  table.header[*Leges*][*Bedrag*],
{% for regel in aanvraag.leges %}
  [{{ regel.wat }}], [{{ regel.bedrag | bedrag }}],
{% endfor %}
  [*Totaal*], [*{{ aanvraag.leges | map(attribute="bedrag") | sum | bedrag }}*],
)

U kunt bezwaar maken tot en met {{ bezwaarTot | datum("lang") }}.

Met vriendelijke groet, \
Team Vergunningen
