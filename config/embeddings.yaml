# Support tickets with a text embedding each:
#   {"id": "T-1042", "subject": "Cannot reset my password", "embedding": [0.013, -0.044, ...]}
#
#   shoal run -c config/embeddings.yaml
kafka:
  bootstrap.servers: localhost:9092
input:
  topic: tickets
  vector: embedding
  # Its words label each cluster, so that people can read what it is about.
  # Whoever can read the output topics or open the view sees these two fields.
  text: subject
  keep: [id]
clustering:
  # The default, auto, also picks cosine, but only if the vectors have unit length.
  metric: cosine
  # Topics come and go over about this many tickets.
  horizon: 50000
output:
  # Wide vectors make large checkpoints, so write them less often.
  interval: 10s
  assignments: true
