# The workspace's settings. `tenuto train` reruns whatever a change here affects.
format: 1
name: tenuto  # prefixes this workspace's MLflow models and experiments; fixed once there are any
scale: phq8  # phq8, phq9, or "LOW:HIGH:CUTOFF" in quotes

# For an interview that has audio. Whatever it lacks is taken from the audio either way.
transcripts: original  # or whisperx, to transcribe it again
voice: original  # or tenuto, to measure it with Tenuto's extractor, as a model that serves recordings must

transcriber:
  model: openai/whisper-small  # on Hugging Face, or a folder; with a GPU, openai/whisper-large-v3-turbo
  language: null  # an ISO 639-1 code; null detects it, which is safer, since Whisper translates into a wrong one
  aligners:  # a wav2vec2 model for each language whose words are to be timed exactly
    en: facebook/wav2vec2-base-960h
  diarizer: pyannote/speaker-diarization-community-1  # gated, and used only when asked for

encoder:
  name: sentence-transformers/all-MiniLM-L6-v2  # on Hugging Face, or a folder
  revision: main  # a branch as it was first downloaded, or a commit; for a folder, change this when its files do
  pooling: mean  # mean, or a sentence encoder's own; or cls, the first token's vector
  languages: []  # ISO 639-1 codes; empty takes them from the model card, or else from the corpus

features:
  ray_from: 1000  # spread the work over Ray from this many interviews

severity:
  sources: []  # that it trains on; empty takes them all
  min_words: 5  # abstain on less speech than this
  max_sd: null  # abstain as too uncertain above this deviation, from the next version trained
  folds: 5
  seeds: [0, 1]
  epochs: 40
  patience: 6
  batch_size: 32
  grid:  # every combination runs with every seed
    hidden: [16, 32]
    dropout: [0.3]
    learning_rate: [0.002]
    weight_decay: [0.1]

risk:
  sources: []
  min_utterances: 8  # abstain on fewer than this, or than the shortest interview trained on
  min_confidence: null  # abstain as too uncertain unless one label is this likely, as in 0.7; from the next version
  bins: 10
  specificity: 0.8  # of the flag, out of fold
  folds: 5
  seeds: [0, 1, 2]
  grid:
    besides_entropy: [none, pooled]  # or recurrence: biomarkers to add, if they do better out of fold
    c: [0.01, 0.1, 1.0]  # inverse strength of the penalty

gate:
  sources: []  # whose test people judge a version; empty takes the model's own
  min_people: 20  # with fewer, a replacement cannot pass
  min_subgroup: 30  # people; a smaller subgroup is reported, and never blocks
  margins:  # by how much a challenger may be worse
    crps: 0.25  # severity, in points
    error: 0.5  # severity's mean absolute error, in points
    coverage: 0.1  # the shortfall of severity's central 90%
    brier: 0.02  # risk
    risk_error: 0.1  # the share of wrong flags
    risk_calibration: 0.05  # risk's Brier score, over the one that its probabilities promise
    seconds: 1.0  # to score an interview
    unanswered: 0.1  # the share of interviews that it cannot score, or fails on as a shadow

serving:  # read when `tenuto up` starts
  retain: false  # whether a request that does not say has its input stored
  retain_days: 365  # after which a retained input is deleted; null keeps it
  requests_per_second: 200  # of each key, with bursts of a second's worth
  queue: 32  # requests under way on each route; one more gets a 503
  timeout_seconds: 30  # for a JSON body to arrive, and for a model to answer
  live_minutes: 60  # of silence, after which a live interview ends
  max_live: 1000  # live interviews at once
  replicas:  # each scales between its `min` and `max`
    api: {min: 1, max: 1}
    severity: {min: 1, max: 1}
    risk: {min: 1, max: 1}
    target_requests: 4  # under way in each, above which one is added

monitor:  # read when `tenuto up` starts
  false_alarms: 0.05  # the chance of any alarm, from either model, in a year in which nothing changed
  interviews_a_year: 2600  # at most; with more, false alarms are likelier in proportion
  min_answers: 30  # or labels, in the last 90 days; with fewer, the state is "not enough data"
  min_subgroup: 30  # labelled people; a smaller subgroup is not shown

review:  # which negative answers join the queue, beside every positive one and abstention
  uncertain: 0.2  # those with this chance of being positive, or more
  sample: 0.1  # and this share of the rest, at random

retraining:  # on answers whose input was retained, once they have labels
  cron: null  # in UTC, as in "0 2 * * 0"
  on_alarm: true  # once for each alarm
  min_labels: 30  # that an alarm waits for, and people that a recalibration needs
  new_labels: 200  # of one model, that start a run with no alarm; null for never
  recalibrate: true  # answer a calibration alarm that comes with no drift by recalibrating alone
  promote: false  # whether a version that passes the gate becomes the champion unasked
