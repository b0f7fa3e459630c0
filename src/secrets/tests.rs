use proptest::prelude::*;

use super::*;

/// Each text with its secret between `«` and `»`.
fn assert_masked(texts: &[&str]) {
    for marked in texts {
        let pieces = marked.split(['«', '»']);
        let safe: String =
            pieces.clone().enumerate().map(|(at, piece)| if at % 2 == 0 { piece } else { MASK }).collect();
        assert_eq!(Scrubber::default().scrub(&pieces.collect::<String>()), printable(&safe));
        assert_eq!(Scrubber::default().scrub(&safe), printable(&safe), "scrubbing twice");
    }
}

#[test]
fn secrets_are_found_beside_their_name() {
    assert_masked(&[
        "jdbc:mysql://db/x?user=me&password=«s3cr,et»&ssl=true",
        "url?password=«ab&x» failed",
        "-Djavax.net.ssl.keyStorePassword=«abc» -Xmx1g",
        r#"{"api_key": "«a b»"}"#,
        r#"{\"client_secret\":\"«a b»\"}"#,
        r#"[{"key": "db_password", "value": "«x»"}]"#,
        "Map(password -> «a b c», user -> me)",
        "Map(basic.auth.user.info -> «id:x», Masterkey -> «y»)",
        r#".option("password", "«abc»")"#,
        "Server=x;PWD={«a;b»};",
        "Server=x;Password=«two words»;Database=y",
        "AccountName=a;AccountKey=«ab+/c==»;EndpointSuffix=core",
        "SET fs.azure.account.key.x.net=«abc»",
        "user=bob pass=«x» and sig=«y»&sv=1",
        "OPENAI_KEY=«x» python job.py",
        "PlainLoginModule required username=\"a\" password=\"«x»\";",
    ]);
}

#[test]
fn secrets_are_found_in_sql_and_plans() {
    assert_masked(&[
        "CREATE USER a IDENTIFIED BY '«it''s»'",
        "alter user a identified with caching_sha2 by '«x»'",
        "ALTER USER a IDENTIFIED BY «tiger»;",
        "OPTIONS (password '«a»', `password` '«b»', 'fs.azure.account.key.a' '«c»', url 'jdbc:x')",
        "SELECT aes_decrypt(unbase64(ssn), '«x»', 'GCM'), try_aes_decrypt(concat(a, ','), «unhex('AB')»)",
        "Project [aes_encrypt(cast(ssn#1 as binary), «cast(x as binary)», GCM)]",
        "staticinvoke(class ExpressionImplUtils, BinaryType, aesDecrypt, ssn#1, «0x7878», GCM)",
        "Project [static_invoke(ExpressionImplUtils.aesDecrypt(ssn#1, «0x7878», GCM))]",
        "Filter (password#3 = «x y») PushedFilters: [EqualTo(password,«x y»)]",
        "COPY t FROM 's3://b' CREDENTIALS '«aws_iam_role=x»'",
    ]);
}

#[test]
fn secrets_are_found_in_xml_urls_headers_and_commands() {
    assert_masked(&[
        "<Code>ExpiredToken</Code><Token-0>«x»</Token-0>",
        r#"<wsse:Password Type="text">«x»</wsse:Password>"#,
        "<property><name>fs.s3a.secret.key</name>\n <value>«x»</value></property>",
        r#"<entry name="password" value="«x»"/>"#,
        "postgres://me:«p@ss»@db:5432/x",
        "s3a://AKID:«ab/cd»@bucket/key",
        "https://«token»@github.com/a",
        "jdbc:oracle:thin:scott/«tiger»@db",
        "https://x/y?sv=1&sig=«abc%3D» https://x/y?key=«x»&q=1 https://x/y?code=«x»",
        "https://hooks.slack.com/«services/T0/B0/x»",
        "Authorization: Bearer «abc»",
        "{'Authorization': '«Basic abc»'}",
        "Ocp-Apim-Subscription-Key: «x»",
        "Cookie: «a=1; session=x»\nAccept: all",
        "job.py --db-password «abc» --api-key «x» --day 1",
        "curl -s -u bob:«x» https://host",
        "Command '['curl', '--user', 'bob:«x»']' failed",
        "mysql -h db -u root -p«x» shop",
        "redis-cli -h cache -a «x» ping",
    ]);
}

#[test]
fn tokens_are_found_by_their_form() {
    let filler = |length| "aB3".repeat(40)[..length].to_owned();
    let mut texts: Vec<_> = forms::PREFIXES.iter().map(|prefix| format!("with «{prefix}{}».", filler(32))).collect();
    texts.extend([
        format!("«eyJ{0}.eyJ{0}.{0}» expired", filler(20)),
        format!("-----BEGIN RSA PRIVATE KEY-----«\n{}\n»-----END RSA PRIVATE KEY-----", filler(64)),
        format!("-----BEGIN PRIVATE KEY-----«\\n{}»", filler(64)),
        format!("as «{}==»", filler(86)),
        format!("as «abc8Q~{}»", filler(34)),
        format!("«AKIA{}» and «{}»", "X".repeat(16), filler(40)),
    ]);
    assert_masked(&texts.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn ordinary_text_stays() {
    assert_masked(&[
        "count at Token.scala:12",
        "abfss://data@account/x",
        "http://host:8080/me@x",
        "Filter ((token#1 = the) AND (password#2 = password#9) AND (account_key#4L = 5))",
        "HashAggregate(keys=[o_orderkey#1L], functions=[sum(pass#2)])",
        "ReadSchema: struct<token:string,password:string,api_key:array<string>>",
        "SELECT token_count, secretary FROM auth.password_resets a JOIN b ON a.account_key = b.account_key",
        "select * from t where CUSTOMER_KEY = ORDER_KEY and primary_key = 'a' and pass = 2",
        "sk-learn-pipeline-for-all-customers hf_embeddings_for_the_catalog",
        "token_refresh_job: step 1 of the second pass: done",
        "s3://lake/events/key=day1/partition_key=7/part-0.parquet",
        "Duplicate map key 'a' was found; exit code=52; max_tokens=500; Basic checks",
        "rows identified by their id; aes_decrypt(ssn, key_column)",
        "spark.hadoop.fs.s3a.aws.credentials.provider=org.example.Provider",
    ]);
}

#[test]
fn a_secret_setting_is_masked_wherever_it_recurs() {
    let mut scrubber = Scrubber::default();
    let secret = [
        ("spark.db.password", "hunter22"),
        ("spark.db.pwd", "postgres"),
        ("spark.db.password", "20270102"),
        ("spark.executorEnv.OPENAI_KEY", "open-sesame"),
        ("spark.redis.auth", "swordfish"),
        ("spark.executorEnv.VENDOR", "a1b2c3d4e5f6g7"),
    ];
    let plain = [
        ("yarn.delegation.token.max-age", "604800000"),
        ("fs.s3a.aws.credentials.provider", "org.example.Provider"),
        ("spark.etl.key", "customer_id"),
        ("hive.server2.auth", "KERBEROS"),
    ];
    for (name, value) in secret.iter().chain(&plain) {
        scrubber.learn(name, value);
    }
    scrubber.index();
    assert!(secret.iter().all(|(_, value)| scrubber.scrub(&format!("{value} refused")) == "[redacted] refused"));
    assert!(plain.iter().all(|(_, value)| scrubber.scrub(value) == *value));
    assert_eq!(scrubber.scrub("postgresql postgres_orders xhunter22"), "postgresql postgres_orders x[redacted]");
}

#[test]
fn a_masked_name_is_known_for_what_it_may_have_been() {
    assert!(may_hide("[redacted]-load-[redacted]", "postgres-load-eu") && may_hide("load", "load"));
    assert!(!may_hide("[redacted]-load", "postgres-dump") && !may_hide("load", "load-2"));
}

#[test]
fn control_characters_are_replaced() {
    assert_eq!(printable("a\x1b[31m\n\tb\u{9b}\u{202e}"), "a\u{fffd}[31m b\u{fffd}\u{fffd}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

    #[test]
    fn no_text_makes_a_finder_panic(pieces in prop::collection::vec(prop::sample::select(vec![
        "password", "key", "é", "=", "'", "\"", "\\", " ", "<", ">", "</", "://", "@", ":", "(", ")", ",", "#1", " -> ",
        "aes_decrypt", "curl", " -u", "{", "}", "-----BEGIN", "-----", "value", "IDENTIFIED", "BY", ";", "&", "\n", "7",
    ]), 0..14)) {
        let text = pieces.concat();
        prop_assert!(!Scrubber::default().scrub(&text).contains('\n'));
        prop_assert!(without_literals(&text).len() <= text.len());
    }
}
