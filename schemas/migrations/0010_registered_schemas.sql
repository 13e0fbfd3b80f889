-- The ids that a site's Schema Registry gave the catalogue's schemas.
CREATE TABLE registered_schemas (
    url text,
    own_id integer,
    registry_id integer NOT NULL,
    PRIMARY KEY (url, own_id)
);
