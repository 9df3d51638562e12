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
  revision: main  # for a folder, change this when its files change
  pooling: mean  # mean, or a sentence encoder's own; or cls, the first token's vector
  languages: []  # ISO 639-1 codes; empty takes them from the model card, or else from the corpus

features:
  ray_from: 1000  # spread the work over Ray from this many interviews

severity:
  sources: []  # that it trains on; empty takes them all
  min_words: 5  # abstain on less speech than this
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
  bins: 10
  specificity: 0.8  # of the flag, out of fold
  folds: 5
  seeds: [0, 1, 2]
  grid:
    besides_entropy: [none, pooled]  # or recurrence: biomarkers to add, if they do better out of fold
    c: [0.01, 0.1, 1.0]  # inverse strength of the penalty
