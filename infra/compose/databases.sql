-- A database each for the ledger and for MLflow, which only its own role can enter. It needs psql 15 or later.
\getenv ledger_password LEDGER_PASSWORD
\getenv mlflow_password MLFLOW_PASSWORD

CREATE ROLE tenuto LOGIN PASSWORD :'ledger_password';
CREATE ROLE mlflow LOGIN PASSWORD :'mlflow_password';
CREATE DATABASE tenuto OWNER tenuto;
CREATE DATABASE mlflow OWNER mlflow;
REVOKE ALL ON DATABASE tenuto, mlflow FROM PUBLIC;
