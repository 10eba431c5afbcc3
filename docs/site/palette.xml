<style>
svg{font:15px system-ui,"DejaVu Sans",sans-serif}
text{fill:#1f2933;text-anchor:middle;dominant-baseline:central}
rect,circle,ellipse,polygon{fill:#fff;stroke:#52606d;stroke-width:1.2}
path,line,polyline{fill:none;stroke:#52606d;stroke-width:1.5}
.blue{fill:#dbeafe;stroke:#1d5fb8} .green{fill:#d9f2e0;stroke:#1e7a45}
.amber{fill:#fdeec8;stroke:#946200} .red{fill:#fde0dd;stroke:#b9312a}
.purple{fill:#ebe1fa;stroke:#6f42b5} .grey{fill:#e9ecef;stroke:#7b8794}
text.blue{fill:#1d5fb8} text.green{fill:#1e7a45} text.amber{fill:#946200}
text.red{fill:#b9312a} text.purple{fill:#6f42b5} text.grey{fill:#5f6b78}
text[class]{stroke:none} path[class],line[class],polyline[class],.hollow{fill:none}
.left{text-anchor:start} .right{text-anchor:end} .bold{font-weight:600} .small{font-size:13px}
.code{font-family:ui-monospace,"DejaVu Sans Mono",monospace;font-size:14px}
.dashed{stroke-dasharray:5 4} .thick{stroke-width:3}
.arrow,.both{marker-end:url(#head)} .both{marker-start:url(#head)}
</style>
<marker id="head" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="10" markerHeight="10"
markerUnits="userSpaceOnUse" orient="auto-start-reverse">
<path d="M0 1L10 5L0 9z" style="fill:#52606d;stroke:none"/></marker>
<rect width="100%" height="100%" rx="8" style="fill:#fcfcfa;stroke:none"/>
