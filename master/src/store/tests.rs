//! The store on SQLite. The end-to-end tests compare its answers with PuppetDB's, and run it on PostgreSQL.

use jiff::SignedDuration;
use kukla_compiler::Compiled;
use kukla_model::catalog::Catalog;
use kukla_model::settings::Role;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::db::Location;

struct Fixture {
    store: Store,
    _folder: tempfile::TempDir,
}

fn fixture() -> Fixture {
    let folder = tempfile::tempdir().unwrap();
    let flags = [("confdir", folder.path().to_str().unwrap()), ("storeconfigs", "true"), ("node_ttl", "7d")];
    let settings = kukla_system::load_settings(Role::Server, flags).unwrap();
    let database = Database::open(Location::configured(&settings)).unwrap();
    Fixture { store: Store::new(Arc::new(database), &Arc::new(settings)).unwrap(), _folder: folder }
}

fn parsed<T: serde::de::DeserializeOwned>(json: serde_json::Value) -> T {
    serde_json::from_value(json).unwrap()
}

fn compile(store: &Store, name: &str, cores: i64, exports: serde_json::Value) {
    let facts = parsed(json!({"cores": cores, "trusted": {"certname": "forged"}}));
    store.note_facts(&name.into(), "production", &facts, &trusted_from(name, &Value::Undef)).unwrap();
    let catalog = Catalog { name: name.into(), environment: "production".into(), ..Catalog::default() };
    store
        .save_catalog(&Compiled { catalog, exports: parsed(exports), profile: None }, None, super::Sharing::Shared)
        .unwrap();
}

fn ask(store: &Store, query: &str) -> serde_json::Value {
    json!(store.query(&query.into()).unwrap())
}

fn collected(store: &Store) -> Vec<String> {
    let exports = store.exported("Host", None, "asker").unwrap();
    exports.iter().map(|export| format!("{} {}", export.node, export.resource.title)).collect()
}

#[test]
fn remembered_answers_follow_each_new_run() {
    let Fixture { store, .. } = &fixture();
    for (cores, title) in [(2, "old"), (4, "new")] {
        compile(store, "a", cores, json!([{"type": "Host", "title": title, "exported": true}]));
        assert_eq!(ask(store, "facts[value] { name = 'cores' }"), json!([{"value": cores}]));
        assert_eq!(ask(store, "resources[title] { type = 'Host' }"), json!([{"title": title}]));
        assert_eq!(collected(store), [format!("a {title}")]);
    }
    compile(store, "a", 4, json!([]));
    assert!(collected(store).is_empty());
    assert_eq!(ask(store, "inventory[facts.trusted.certname] {}"), json!([{"facts.trusted.certname": "a"}]));
}

#[test]
fn the_index_of_many_nodes_follows_a_fact_through_every_shape() {
    let Fixture { store, .. } = &fixture();
    let long = "x".repeat(700);
    for (fact, inner) in [
        (json!({"in": 1}), json!(1)),
        (json!({"in": 2, "long": long}), json!(2)),
        (json!({"in": {"deep": long}}), json!({"deep": long})),
        (json!({"long": long}), json!(null)),
        (json!([long]), json!(null)),
        (json!({"in": long}), json!(long)),
        (json!({}), json!(null)),
    ] {
        for number in 0..100 {
            let (name, facts) = (format!("n{number}").into(), parsed(json!({"out": fact})));
            store.note_facts(&name, "production", &facts, &trusted_from("n", &Value::Undef)).unwrap();
        }
        let rows = ask(store, "inventory[facts.out.in, facts.out] {}");
        assert_eq!(rows, json!(vec![json!({"facts.out.in": inner, "facts.out": fact}); 100]));
    }
}

#[test]
fn a_resource_stays_in_the_index_for_as_long_as_any_node_has_it() {
    let Fixture { store, .. } = &fixture();
    let count = |table| store.database.read(|sql| sql.value::<i64>(&format!("SELECT COUNT(*) FROM {table}"), &[]));
    for name in ["a", "b"] {
        compile(store, name, 2, json!([{"type": "Host", "title": "h"}]));
    }
    for (name, left) in [("a", json!([{"certname": "b"}])), ("b", json!([]))] {
        store.retire(name).unwrap();
        assert_eq!(ask(store, "resources[certname] { title = 'h' }"), left);
    }
    for table in ["indexed_resources", "node_resources", "indexed_catalogs", "indexed_facts"] {
        assert_eq!(count(table).unwrap(), Some(0), "{table}");
    }
}

#[test]
fn facts_are_kept_as_they_came_and_a_label_is_cut() {
    let Fixture { store, .. } = &fixture();
    let facts: Value = parsed(json!({"__ptype": "Hash", "cores": 2, "inner": [{"__ptype": "Sensitive"}]}));
    store.save_facts(&"a".into(), &"e\0".repeat(999), &facts, &trusted_from("a", &Value::Undef)).unwrap();
    let stored = store.facts("a").unwrap().unwrap();
    assert_eq!((stored.values, stored.environment), (facts, "e".repeat(255).into()));
    // PuppetDB 7.12 fails on this one, so the tests that compare the two cannot have it.
    assert_eq!(ask(store, "inventory[certname] { facts.cores in [1, 2] }"), json!([{"certname": "a"}]));
}

#[test]
fn a_write_that_was_on_its_way_does_not_undo_a_retirement() {
    let Fixture { store, .. } = &fixture();
    let exports = json!([{"type": "Host", "title": "h"}]);
    compile(store, "a", 2, exports.clone());
    assert!(Store::open_existing(&store.settings).unwrap().unwrap().retire("a").unwrap());
    assert!(store.nodes().unwrap().is_empty() && store.facts("a").unwrap().is_none() && collected(store).is_empty());
    compile(store, "a", 2, exports);
    assert_eq!((store.nodes().unwrap().len(), collected(store).len()), (1, 1));
}

#[test]
fn silent_nodes_and_old_reports_expire_each_in_their_time() {
    let Fixture { store, .. } = &fixture();
    compile(store, "a", 2, json!([{"type": "Host", "title": "h"}]));
    let report = Report::begin("a", "production");
    for _ in 0..2 {
        store.save_report(report.clone(), &[]).unwrap();
    }
    let now = Timestamp::now();
    let left_after = |days: i64| {
        store.expire(now + SignedDuration::from_hours(24 * days)).unwrap();
        let charted = store.hourly_runs(now, 2).unwrap().iter().map(|hour| hour.runs[0]).sum::<usize>();
        [store.nodes().unwrap().len(), collected(store).len(), store.count_runs("a").unwrap(), charted]
    };
    assert_eq!([left_after(6), left_after(8), left_after(15)], [[1, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let Fixture { store, .. } = &fixture();
    let deep = format!("nodes {{ {}certname = 'a'{} }}", "(".repeat(100_000), ")".repeat(100_000));
    for (query, reason) in [
        ("packages {}", "`packages` is not supported"),
        ("nodes { certnam = 'a' }", "`certnam` is not a supported field"),
        ("nodes { node_state = 'asleep' }", "`node_state` must be"),
        ("inventory[facts.a.match(\"b\")] {}", "`match()`"),
        ("facts { name ~> ['a'] }", "`~>` is not supported"),
        ("nodes[to_string(certname, 'DAY')] {}", "`to_string` is supported only"),
        ("nodes[certname, count()] {}", "`certname` must be in `group by`"),
        ("nodes { certname in facts {} }", "compares 1 fields with a subquery that gives 4"),
        ("nodes { certname = 1 }", "cannot be compared"),
        ("nodes { certname ~ '(' }", "regular expression"),
        ("facts { value > '1' }", "only by a number"),
        ("nodes { limit -1 }", "not negative"),
        ("nodes {\n certname = }", "line 2, column 13"),
        (r#"["=", "certname", "a"]"#, "starts with \"from\""),
        (&deep, "more than 64 levels"),
    ] {
        let error = store.query(&query.into()).unwrap_err().to_string();
        assert!(error.contains(reason), "{query:.80}: {error}");
    }
    let nots = (0..200).fold(Value::array(["=", "certname", "a"]), |inner, _| Value::array(["not".into(), inner]));
    let error = store.query(&Value::array(["from".into(), "nodes".into(), nots])).unwrap_err();
    assert!(error.to_string().contains("more than 64 levels"));
}

#[test]
fn no_query_panics() {
    let Fixture { store, .. } = &fixture();
    compile(store, "a", 2, json!([{"type": "Host", "title": "h", "tags": ["t"], "parameters": {"ip": [1]}}]));
    let entity = "(nodes|inventory|facts|resources|fact_contents|fact_paths|catalogs|edges|reports|events)";
    let field = r#"(certname|name|path|tag|line|value|timestamp|(facts|parameters)\.(cores|ip\[0\]|"é"|\PC{1,3}))"#;
    let test =
        format!(r"!?{field} (is null|in \[1\]|in {entity}\[{field}\]\{{\}}|(=|!=|~|<) (1|1\.5e999|true|'\PC{{0,3}}'))");
    let columns = format!(r"(\[({field}|(count|sum|avg|max)\({field}?\))\])?");
    let ending = format!("(group by {field}|order by {field} desc|offset 9223372036854775807 limit 9|\\PC{{0,2}})?");
    let pql = prop::string::string_regex(&format!(r"{entity}{columns} \{{ ({test}( (and|or) {test})?)? {ending} \}}"));
    let words =
        "from|extract|in|array|and|not|=|~|null\\?|function|count|group_by|order_by|subquery|select_facts|name|fact";
    let leaf = prop_oneof![4 => words.prop_map(Value::from), 1 => any::<i64>().prop_map(Value::from)];
    let clause = leaf.prop_recursive(4, 24, 3, |inner| prop::collection::vec(inner, 0..4).prop_map(Value::from));
    let ast = (entity, clause).prop_map(|(entity, clause)| Value::array(["from".into(), entity.into(), clause]));
    let mut runner = prop::test_runner::TestRunner::deterministic();
    let queries = prop_oneof![pql.unwrap().prop_map(Value::from), ast];
    for _ in 0..2000 {
        let query = prop::strategy::ValueTree::current(&queries.new_tree(&mut runner).unwrap());
        assert!(store.query(&query).ok().is_none_or(|rows| rows.as_array().is_some()), "{query:?}");
    }
}

#[test]
fn a_clock_that_was_ahead_freezes_nothing() {
    let Fixture { store, .. } = &fixture();
    let exports = json!([{"type": "Host", "title": "h"}]);
    let as_if_written_tomorrow = || {
        store.flush().unwrap();
        let later = "UPDATE nodes SET last_heard = last_heard + $1, facts_time = facts_time + $1,
            catalog_time = catalog_time + $1, report_time = report_time + $1, retired = retired + $1 * sign(retired)";
        for statement in [later, "UPDATE reports SET received = received + $1"] {
            store.database.write(|sql| sql.execute(statement, crate::params![86_400_000_000_i64])).unwrap();
        }
    };
    compile(store, "a", 2, exports.clone());
    store.save_report(Report::begin("a", "old"), &[]).unwrap();
    as_if_written_tomorrow();
    compile(store, "a", 4, exports.clone());
    store.save_report(Report::begin("a", "new"), &[]).unwrap();
    assert_eq!(ask(store, "facts[value] { name = 'cores' }"), json!([{"value": 4}]));
    assert_eq!(ask(store, "nodes[report_environment] {}"), json!([{"report_environment": "new"}]));
    assert_eq!(store.runs("a", 0, 1).unwrap()[0].environment, "new");

    store.retire("a").unwrap();
    as_if_written_tomorrow();
    compile(store, "a", 8, exports);
    assert_eq!((store.nodes().unwrap().len(), collected(store).len()), (1, 1));
}

#[test]
fn a_failure_and_the_chart_outlast_report_ttl() {
    let folder = tempfile::tempdir().unwrap();
    let flags = [("confdir", folder.path().to_str().unwrap()), ("report_ttl", "1h")];
    let settings = Arc::new(kukla_system::load_settings(Role::Server, flags).unwrap());
    let store = Store::new(Arc::new(Database::open(Location::configured(&settings)).unwrap()), &settings).unwrap();
    for error in ["first", "second"] {
        store
            .save_failed_compile(Cause::of_compile("a", error.into(), None), Report::begin("a", "test"), error.into())
            .unwrap();
    }
    let later = Timestamp::now() + SignedDuration::from_hours(10);
    store.expire(later).unwrap();
    assert_eq!(store.count_runs("a").unwrap(), 1);
    assert_eq!(store.standing("a").unwrap().unwrap().cause().unwrap().message, "second");
    assert_eq!(store.hourly_runs(later, CHARTED_HOURS).unwrap().iter().map(|hour| hour.runs[0]).sum::<usize>(), 2);
}

#[test]
fn a_report_from_database_3_shows_no_secret_that_has_left_the_catalog() {
    let Fixture { store, .. } = &fixture();
    compile(store, "a", 2, json!([]));
    let message = "value changed 'absent' to 'u:walrus'";
    let event = json!({"property": "value", "desired_value": "u:walrus", "message": message, "status": "success"});
    let statuses =
        json!({"Setting[db]": {"resource_type": "Setting", "title": "db", "changed": true, "events": [event]}});
    let logs = json!([{"source": "/Stage[main]/Setting[db]/value", "message": message}]);
    store.save_report(parsed(json!({"host": "a", "resource_statuses": statuses, "logs": logs})), &[]).unwrap();
    let id = store.runs("a", 0, 1).unwrap().remove(0).id;
    let shown = || [json!(store.report(&id).unwrap().unwrap().1), ask(store, "events {}"), ask(store, "reports {}")];
    assert!(shown().iter().all(|it| it.to_string().contains("walrus")));

    let as_migrated = |sql: &mut dyn crate::db::Sql| {
        sql.execute("UPDATE reports SET producer = NULL", &[])?;
        index::reports::remove(sql, std::slice::from_ref(&id))?;
        index::note(sql, index::Part::LatestReports, &id)
    };
    store.database.write(as_migrated).unwrap();
    for text in shown().map(|it| it.to_string()) {
        assert!(text.contains("value changed") && !text.contains("walrus"), "{text}");
    }
}
