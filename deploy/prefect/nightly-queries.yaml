# A recipe for a Prefect deployment. From deploy/, with PHRASEMILL_LOGS in .env naming the folder of logs:
#   docker compose exec schedules phrasemill schedule create nightly /recipes/nightly-queries.yaml \
#     --cron "0 3 * * *" --out /data/nightly
flow: queries
input: ["/logs/**/*.gz"]
generation: {count: 10000}
promotion:
  name: queries@current
  at_most: {flagged: 2, copy_rate: 0.02}
