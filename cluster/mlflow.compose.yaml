# POSTGRES_PASSWORD=... ARTIFACTS=s3://BUCKET/mlflow \
#     docker compose --file cluster/mlflow.compose.yaml up --detach
#
# An MLflow server on PostgreSQL and S3. MLflow has no login, so it listens on loopback: to let a
# cluster's head reach it, set MLFLOW_ADDRESS to this machine's private address. If browsers reach it
# by a name, set MLFLOW_URL=http://NAME:5000 and MLFLOW_SERVER_ALLOWED_HOSTS=NAME:5000 too.
services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --username, mlflow]
      interval: 5s

  mlflow:
    build: {context: .., dockerfile: cluster/Dockerfile}
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --backend-store-uri=postgresql+psycopg2://mlflow@postgres/mlflow
      - --artifacts-destination=${ARTIFACTS:?give a URI such as s3://BUCKET/mlflow}
    ports: ["${MLFLOW_ADDRESS:-127.0.0.1}:5000:5000"]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_MODEL_CATALOG_URI: ""
      # MLflow refuses the requests of its own pages, unless they came from localhost or from here.
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: ${MLFLOW_URL:-http://${MLFLOW_ADDRESS:-127.0.0.1}:5000}
      # Each of these is passed on if it is set. Localhost and private addresses are allowed hosts
      # already, and a name such as mlflow.internal:5000 is not.
      MLFLOW_SERVER_ALLOWED_HOSTS:
      MLFLOW_S3_ENDPOINT_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_DEFAULT_REGION:

volumes:
  postgres:
