# `tenuto ingest` fills data/raw. Run the stages with `tenuto train`, or with `dvc repro`.
stages:
  code:
    desc: Hash the installed code, so that an upgrade reruns the stages that it affects.
    cmd: tenuto stage code
    always_changed: true
    outs:
      - reports/features.sha256: {cache: false}
      - reports/training.sha256: {cache: false}
  transcripts:
    desc: Words and voice measures from audio. Each interview is cached, so a run that was stopped resumes.
    cmd: tenuto stage transcripts
    deps: [data/raw, reports/features.sha256]
    params: [transcripts, voice, transcriber, severity.sources, risk.sources]
    outs: [data/transcripts]
  audit:
    desc: Check the corpus. An error stops every later stage.
    cmd: tenuto stage audit
    deps: [data/raw, data/transcripts, reports/features.sha256]
    params: [scale, encoder, severity.sources, risk.sources]
    outs: [reports/audit.json, reports/left_out.json]
  embeddings:
    desc: One vector for each participant utterance.
    cmd: tenuto stage embeddings
    deps: [data/raw, data/transcripts, reports/left_out.json, reports/features.sha256]
    params: [encoder, severity.sources]
    outs: [data/embeddings]
  acoustics:
    desc: The acoustic tensor, utterances by channels for each interview.
    cmd: tenuto stage acoustics
    deps: [data/raw, data/transcripts, reports/left_out.json, reports/features.sha256]
    params: [risk.sources]
    outs: [data/acoustics]
  severity:
    cmd: tenuto stage severity
    deps: [data/raw, data/transcripts, data/embeddings, reports/training.sha256]
    params: [scale, severity]
    outs: [models/severity, data/held_out/severity]
    metrics: [reports/severity.json]
  risk:
    cmd: tenuto stage risk
    deps: [data/raw, data/transcripts, data/acoustics, reports/training.sha256]
    params: [scale, risk]
    outs: [models/risk, data/held_out/risk]
    metrics: [reports/risk.json]
